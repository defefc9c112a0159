import json
from pathlib import Path

import pytest

from swarmscope import InputError
from swarmscope.importers.counts import read_counts
from swarmscope.io.faults import Faults
from swarmscope.io.json import documents

WHOLE = '{"name": "Zoë"}\n\n{"name": "李"}\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_last_line_torn_anywhere_is_dropped_with_a_warning(encoding):
    data, file = (WHOLE + '{"name": "李é"}').encode(encoding), Path("log.jsonl")
    for size in range(len(WHOLE.encode(encoding)) + 2, len(data)):
        file.write_bytes(data[:size])
        assert list(documents(file, faults := Faults())) == [{"name": "Zoë"}, {"name": "李"}]
        assert faults.warnings() == ["Torn last lines were dropped (1): log.jsonl, line 4."]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (WHOLE + '{"name": "a\n' + WHOLE, "log.jsonl, line 4: not valid JSON: Invalid control"),
        ('{"name": "a', "log.jsonl, line 1: not valid JSON: Unterminated string"),
        (WHOLE + "[" * 100_000, "log.jsonl, line 4: is past the limit of nesting"),
    ],
    ids=["in the middle", "the only line", "too deep"],
)
def test_any_other_bad_line_is_refused_with_its_cause(text, message):
    Path("log.jsonl").write_text(text, "utf-8")
    with pytest.raises(InputError, match=message):
        list(documents(Path("log.jsonl"), Faults()))


@pytest.mark.parametrize(
    ("last", "cause"), [('{"size": 1', "not valid JSON"), ('{"size": 1, "size": 2}', "twice")]
)
def test_no_count_is_dropped_silently(last, cause):
    Path("c.jsonl").write_text(json.dumps({"size": 3}) + "\n" + last)
    with pytest.raises(InputError, match=f"c.jsonl, line 2: .*{cause}"):
        read_counts(Path("c.jsonl"), "size")
