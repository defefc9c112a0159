"""Which runs a report embeds, and where in them each finding's evidence lies."""

import json
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from swarmscope.document.finding import Finding
from swarmscope.errors import Diverged
from swarmscope.log import Log
from swarmscope.models.journal import Journal
from swarmscope.render.explorer.runs import packed_run
from swarmscope.topics.cascades.summary import CascadeAnalysis

_MOST_RUNS, _MOST_EVENTS = 16, 40_000
_OF_CASCADES = {
    "heavy_tail",
    "preferential_attachment",
    "extreme_scaling",
    "integration_bottleneck",
}
_OF_THE_HUB = {"emergent_hub", "social_proof"}


class Explorer:
    script = Path(__file__).with_name("explorer.js").read_text(encoding="utf-8")
    script_hash = f"sha256-{b64encode(sha256(script.encode()).digest()).decode()}"

    def __init__(
        self,
        log: Log,
        findings: Sequence[Finding],
        laws: CascadeAnalysis | None,
        include: Sequence[int],
        redact: bool,
    ) -> None:
        self._log, self._findings, self._include, self.redact = log, findings, include, redact
        cascades = (
            laws.evidence.cascades.filter(pl.col("tce") > 0) if laws else pl.DataFrame({"tce": []})
        )
        self._largest = cascades.filter(pl.col("tce") == pl.col("tce").max())[:1].to_dicts()
        self.runs: dict[int, str] = {}
        self._kept: dict[int, int] = {}
        self.total = len(log.runs)

    def fill(self, room: int) -> None:
        """Runs asked for by name go in whole, and beyond the limit. The others share the room."""
        wanted, journal = self._wanted(), self._journal()
        for run in (run for run in self._include if run in self._log.runs["run"]):
            self._add(run, journal, None)
        for run in (run for run in wanted if run not in self.runs):
            events = _MOST_EVENTS
            # Only the first run is cut short to fit. A later one is left out.
            while (
                (size := self._add(run, journal, events)) > room
                and len(self.runs) == 1
                and events > 1
            ):
                events = min(events, self._kept[run]) * room // size * 9 // 10
            if size > room:
                del self.runs[run]
                break
            room -= size

    @property
    def data(self) -> str:
        return f"[{','.join(self.runs[run] for run in sorted(self.runs))}]"

    def focus(self, finding: Finding) -> str | None:
        """What the explorer should show for a finding, as JSON. None if no run of it is
        embedded."""
        numbers, place = finding.numbers, dict[str, Any]()
        if finding.verdict == "not_measurable":
            return None
        if "event" in numbers:
            place = {"run": numbers["run"], "event": numbers["event"]}
        elif finding.id in _OF_CASCADES and self._largest:
            place = {"run": self._largest[0]["run"], "cascade": self._largest[0]["root"]}
        else:
            agent = numbers.get("agent") or next(iter(numbers.get("agents", ())), None)
            place = {
                "run": self._run_of(finding, agent),
                "agent": agent,
                "hub": finding.id in _OF_THE_HUB,
            }
            place |= {"step": 0} if finding.id == "roster_primacy" else {}
        seen = place.get("event", place.get("cascade", -1)) < self._kept.get(place["run"], 0)
        return json.dumps(place) if place["run"] in self.runs and seen else None

    def _run_of(self, finding: Finding, agent: str | None) -> int | None:
        cells, numbers = self._log.manifest.cells, finding.numbers
        levels = finding.factors or numbers.get("where", {})
        if finding.id == "hypothesis":
            levels = levels | {numbers["factor"]: numbers["levels"][1]}
        if numbers.get("factor") == "fork":
            levels = levels | {"fork": "changed"}
        runs = (
            self._log.runs.filter(pl.col("run").is_in(list(self.runs))).select("run", "cell").rows()
        )
        fitting = (run for run, cell in runs if levels.items() <= cells[cell].items())
        return next((run for run in fitting if not agent or _json(agent) in self.runs[run]), None)

    def _wanted(self) -> list[int]:
        """Runs that findings point to, then the first of each cell, or an audit's first runs."""
        runs, cells = self._log.runs, len(self._log.manifest.cells)
        firsts = (
            runs.unique("cell", keep="first").sort("cell")["run"]
            if cells > 1
            else runs["run"][:_MOST_RUNS]
        )
        spread = np.unique(
            np.linspace(0, len(firsts) - 1, min(len(firsts), _MOST_RUNS)).round().astype(int)
        )
        cited = [f.numbers["run"] for f in self._findings if "event" in f.numbers]
        return list(
            dict.fromkeys([*cited, *(one["run"] for one in self._largest), *firsts.gather(spread)])
        )

    def _journal(self) -> Journal | None:
        """A report needs only the log, so a damaged journal just leaves the prompts out."""
        if self._log.folder and not self.redact and not self._log.manifest.sources:
            with suppress(Diverged, OSError):
                return Journal(self._log.folder.with_name("journal.jsonl"))
        return None

    def _add(self, run: int, journal: Journal | None, events: int | None) -> int:
        content = packed_run(self._log.select([run]), journal, self.redact, events)
        self.runs[run], self._kept[run] = _json(content), len(content["events"]["kind"])
        return len(self.runs[run].encode())


def _json(content: Any) -> str:
    """Safe inside a script element, whatever the text."""
    text = json.dumps(content, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
    return text.encode(errors="replace").decode()
