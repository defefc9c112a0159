"""`list` and `init`: what is bundled, and a copy of it to edit."""

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import polars as pl

from swarmscope.afterwards.rubric import RUBRICS
from swarmscope.engine.topologies import TOPOLOGIES
from swarmscope.errors import InputError, suggest
from swarmscope.importers.formats import FORMATS
from swarmscope.log.manifest import PROGRAM
from swarmscope.programs.example import ExampleTeam, write_team
from swarmscope.programs.settings import ProgramSettings
from swarmscope.study.reading import BUNDLED, read_study
from swarmscope.topics.profiles import STUDY
from swarmscope.worlds import WORLDS


@dataclass(frozen=True)
class Catalog:
    """Each table has a name and a description in every row."""

    studies: pl.DataFrame
    worlds: pl.DataFrame
    topologies: pl.DataFrame
    metrics: pl.DataFrame
    formats: pl.DataFrame

    def to_dict(self) -> dict[str, Any]:
        return {name: table.to_dicts() for name, table in asdict(self).items()}

    def _repr_html_(self) -> str:
        with pl.Config(tbl_rows=-1, fmt_str_lengths=400):
            return "".join(f"<h4>{name}</h4>{t._repr_html_()}" for name, t in asdict(self).items())


def list() -> Catalog:
    """List the bundled studies, worlds, topologies, metrics and log formats.

    Returns
    -------
    Catalog
        It has the Polars frames `studies`, `worlds`, `topologies`, `metrics` and `formats`, each
        with a `name` and a `description` in every row.

    Examples
    --------
    >>> swarmscope.list().studies["name"].to_list()
    """
    worlds = {}
    for name, world in WORLDS.items():
        settings = ", ".join([*world.settings_type.model_fields, *world.weights_type.model_fields])
        worlds[name] = f"{world.__doc__} Settings: {settings}."
    settings = ", ".join(ProgramSettings.model_fields)
    worlds[PROGRAM] = f"Your own program, behind the gateway. Settings: {settings}."
    metrics = STUDY.catalog | {one.name: one for world in WORLDS.values() for one in world.scores}
    return Catalog(
        studies=_table({name: read_study(file).study.title for name, file in BUNDLED.items()}),
        worlds=_table(worlds),
        topologies=_table(TOPOLOGIES),
        metrics=_table({name: metric.definition for name, metric in metrics.items()}),
        formats=_table({format.name: format.description for format in FORMATS}),
    )


def init(name: str, *, out: str | os.PathLike[str] | None = None) -> Path | ExampleTeam:
    """Write a copy of a bundled study, prompt, rubric or program, for you to edit.

    Parameters
    ----------
    name : str
        A bundled study, such as "density". "team" writes a small program to probe, with its tasks
        and a scripted model. A built-in world's name with ".jinja", such as "relay.jinja", writes
        the template of its prompts. "team-failures" writes the bundled rubric for `report`'s judge.
    out : path, optional
        The folder to write to, by default the current one. Except for "team", it may be a file's
        name instead.

    Returns
    -------
    Path or ExampleTeam
        The file that was written. For "team", an object with the folder as its `path`, and the
        `command` that probes the team.

    Raises
    ------
    InputError
        If the name is unknown, or a file already exists. Nothing is overwritten.

    Examples
    --------
    >>> swarmscope.run(swarmscope.init("density"), runs=5)
    """
    if name == "team":
        return write_team(Path(out or "."))
    files = BUNDLED | {f"{n}.jinja": one.template for n, one in WORLDS.items() if one.template}
    files |= RUBRICS
    if name not in files:
        raise InputError(f"there is no bundled study '{name}'. {suggest(name, [*files, 'team'])}")
    path, suffix = Path(out or "."), files[name].suffix
    path = path if path.suffix == suffix else path / Path(name).with_suffix(suffix)
    if path.exists():
        raise InputError(f"{path}: already exists. Move it, or choose another --out.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(files[name].read_bytes())
    return path


def _table(descriptions: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame({"name": [*descriptions], "description": [*descriptions.values()]})
