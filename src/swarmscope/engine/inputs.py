"""The files and code that a study names."""

import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from swarmscope import plugins
from swarmscope.errors import InputError
from swarmscope.io.files import natural_order, read_text

Files = dict[str, str]
Parsed = TypeVar("Parsed")


class Inputs:
    """Reads a study's files, and keeps copies so that a result replays without the originals.

    A relative path starts at `folder`, or at the working directory if it is in `typed` (given on
    the command line).
    """

    first_rules = False
    """True for a folder that the first release began. It must go on by that release's rules, or it
    would not replay: a task's key is only a text to compare with the reply, never a choice's letter
    or index, and a Markov chain draws sparse random graphs of any size."""

    def __init__(
        self, folder: Path, typed: Collection[str] = (), kept: dict[str, Files] | None = None
    ) -> None:
        self.kept = kept or {}
        self.folder, self._typed, self._loaded = folder, typed, set[str]()
        self._parsed: dict[tuple[str, object], Any] = {}

    @property
    def has_code(self) -> bool:
        return bool(self._loaded)

    def read(
        self,
        name: str,
        parse: Callable[[Files], Parsed],
        suffix: str = "",
        as_text: Callable[[Path], str] = read_text,
    ) -> Parsed:
        """Parse a file, or a folder's files that end in `suffix`, once for the whole study."""
        if name not in self.kept:
            self.kept[name] = {file.name: as_text(file) for file in self._find(name, suffix)}
        if (name, parse) not in self._parsed:
            self._parsed[name, parse] = parse(self.kept[name])
        parsed: Parsed = self._parsed[name, parse]
        return parsed

    def exists(self, name: str) -> bool:
        return name in self.kept or self._path(name).exists()

    def load(self, name: str) -> Any:
        if name not in self._loaded and (source := plugins.source_of(name, self.folder)):
            print(f"Importing {name} from {source}.", file=sys.stderr, flush=True)
        self._loaded.add(name)
        return plugins.load(name, self.folder)

    def _path(self, name: str) -> Path:
        return (Path() if name in self._typed else self.folder) / Path(name).expanduser()

    def _find(self, name: str, suffix: str) -> list[Path]:
        path = self._path(name)
        if not path.exists():
            raise InputError(f"'{name}' does not exist (looked for {path.resolve()}).")
        if not (suffix and path.is_dir()):
            return [path]
        files = [f for f in path.iterdir() if f.suffix.lower() == suffix and f.name[0] != "."]
        if not files:
            raise InputError(f"the folder '{name}' holds no {suffix} file.")
        return sorted(files, key=lambda file: natural_order(file.name))
