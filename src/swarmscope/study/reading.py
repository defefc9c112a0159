"""Reading a study from TOML, YAML or Python values."""

import math
import os
import tomllib
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from swarmscope import plugins
from swarmscope.engine.inputs import Files
from swarmscope.errors import InputError, suggest
from swarmscope.io.files import parse_json, read_text
from swarmscope.study.spec import Study, validated

BUNDLED = {file.stem: file for file in sorted((Path(__file__).parent / "bundled").glob("*.toml"))}
MAX_VALUES, MAX_DEPTH = 2_000_000, 20


@dataclass(frozen=True)
class StudyFile:
    """A study, what to call it in messages, and the folder that its paths start from.
    `kept` has the files that a result folder stored with it."""

    study: Study
    name: str
    folder: Path
    kept: dict[str, Files] = field(default_factory=dict)
    first_rules: bool = False


def read_study(study: str | os.PathLike[str] | Mapping[str, Any]) -> StudyFile:
    if isinstance(study, Mapping):
        name, folder, content = "study", Path(), study
    elif (path := Path(study)).is_file():
        name, folder, content = str(path), path.parent, parse_keys(path)
    elif str(study) in BUNDLED:
        name, folder, content = str(study), Path(), parse_keys(BUNDLED[str(study)])
    elif path.is_dir():
        raise InputError(
            f"{study}: is a folder. Give a study file or a bundled study's name. Only `run` takes "
            "a folder, and it must be the --out of an earlier run."
        )
    elif path.suffix or len(path.parts) > 1:
        raise InputError(f"{study}: there is no such file.")
    else:
        raise InputError(f"'{study}' is no file and no bundled study. {suggest(study, BUNDLED)}")
    try:
        if not isinstance(content, Mapping):
            raise InputError("a study must be a table of keys, starting with 'world'.")
        return StudyFile(validated(Study, to_jsonable(content)), name, folder)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def to_jsonable(value: Any) -> Any:
    """The value as JSON can hold it: paths, graphs and functions become what a file would say."""
    return _plain(value, "", 0, count())


def _plain(value: Any, key: str, depth: int, seen: Iterator[int]) -> Any:
    if next(seen) > MAX_VALUES or depth > MAX_DEPTH:
        raise InputError(f"holds over {MAX_VALUES:,} values, or nests deeper than {MAX_DEPTH}.")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError(f"'{key}' must be a finite number, and is {value}.")
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(k): _plain(v, str(k), depth + 1, seen) for k, v in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item, key, depth + 1, seen) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "to_directed"):
        from swarmscope.engine.topologies.custom import as_table

        return as_table(value)
    if callable(value):
        return plugins.name_of(value)
    if hasattr(value, "isoformat"):
        return str(value)
    raise InputError(f"'{key}' is a {type(value).__name__}, which a study cannot hold.")


def parse_keys(path: Path) -> Any:
    """The content of a TOML, YAML or JSON file."""
    text, suffix = read_text(path), path.suffix.lower()
    try:
        if suffix == ".json":
            return parse_json(text, path)
        return yaml.load(text, _Yaml) if suffix in (".yaml", ".yml") else tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        hint = " Use straight quotes." if set("“”\u2018’") & set(text) else ""
        hint += " In a path, write / for \\." if "\\" in str(error) or "hex" in str(error) else ""
        raise InputError(f"{path}: not valid TOML: {error}.{hint}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(
            f"{path}{line}: not valid YAML: {getattr(error, 'problem', error)}."
        ) from None
    except RecursionError:
        raise InputError(f"{path}: is nested too deeply.") from None


class _Yaml(yaml.SafeLoader):
    """Refuses a repeated key, where plain YAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key '{key.value}' appears twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)
