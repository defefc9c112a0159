"""Writes the agents' patches as prediction files for SWE-bench's own harness."""

import json
import re
from pathlib import Path

import polars as pl

from swarmscope.io.files import write_atomically
from swarmscope.log import Log


def write_predictions(log: Log, out: Path) -> None:
    """Write one file for each cell and attempt, since the harness takes each instance only once."""
    if "benchmark" not in log.runs or (runs := log.runs.filter(benchmark="swe-bench")).is_empty():
        return
    answers = pl.concat(part.with_text().filter(kind="answer") for part in log.parts())
    runs = runs.with_columns(attempt=pl.int_range(1, pl.len() + 1).over("cell", "task_id"))
    runs = runs.join(answers, on="run", maintain_order="left")
    single = len(log.manifest.cells) == 1
    for (cell, attempt), own in runs.partition_by("cell", "attempt", as_dict=True).items():
        suffix = ("" if single else f"-cell{cell}") + (f"-{attempt}" if attempt > 1 else "")
        model, lines = f"swarmscope{suffix}", []
        for instance, answer in own.select("task_id", "content").rows():
            patch = _bare(answer or "")
            record = {"instance_id": instance, "model_name_or_path": model, "model_patch": patch}
            lines.append(json.dumps(record) + "\n")
        write_atomically(out / f"predictions{suffix}.jsonl", "".join(lines))


def _bare(patch: str) -> str:
    """The patch without a Markdown fence, and with the final newline that `git apply` needs."""
    fenced = re.search(r"(?ms)^```\w*\n(.*?)^```", patch)
    return fenced[1] if fenced else patch and patch.removesuffix("\n") + "\n"
