"""Claim traces of our own making."""

import json
from pathlib import Path

TYPES = {kind: f"{kind}_claim" for kind in ("propose", "revise", "contradict", "endorse")}
TYPES |= {"merge": "merge_claims", "delegate": "delegate_subtask"}


def line(kind, claim=None, parents=(), agent="a", **more):
    named = {"claim_id": claim, "parent_claim_ids": list(parents), "agent_id": agent}
    return {"event_type": TYPES[kind], **named, **more}


def write_run(folder, lines, success=None, **config):
    folder = Path(folder)
    folder.mkdir(parents=True)
    with (folder / "events.jsonl").open("w") as file:
        file.writelines(json.dumps(one) + "\n" for one in lines)
    (folder / "run_config.json").write_text(json.dumps(config))
    (folder / "run_metadata.json").write_text(json.dumps({"task_success": success}))
    return folder


def sizes(result, observable):
    rows = result.samples.filter(observable=observable).select("value", "count").rows()
    return sorted(value for value, count in rows for _ in range(count))
