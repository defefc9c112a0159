import gzip
import json
import re
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

from swarmscope import InputError
from tests.support.logs import edges, order, table

MESSAGES = [("NA", "007"), ("007", "Zoë Q"), ("Zoë Q", "#1")]
CLEAN = "source,target\nNA,007\n007,Zoë Q\nZoë Q,#1\n"


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r").encode("cp1252"),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("ë", "e\u0308").encode(),
        (
            "sep=;\nWho wrote, and to whom\n\nTo Agent; Note ;From Agent;\n007;x;NA;\n;;;\n Zoë "
            "Q ;;007;\n#1;;Zoë Q;\n;Total;3;\n"
        ).encode(),
        '# no header\nNA  007\n007 "Zoë Q"\n"Zoë Q" #1 {}'.encode(),
        f"```csv\n{CLEAN}source,target\n```".encode(),
        "".join(json.dumps({"from": a, "to": b}) + "\n" for a, b in MESSAGES).encode(),
        json.dumps(
            {"nodes": [], "links": [{"source": a, "target": b} for a, b in MESSAGES]}
        ).encode(),
        json.dumps(MESSAGES).encode(),
    ],
)
def test_a_table_reads_however_it_was_saved(audit, data):
    Path("edges.dat").write_bytes(data)
    assert order(audit("edges.dat")) == MESSAGES


def test_parquet_and_workbooks_keep_names_and_times(audit):
    times = [datetime(2024, 1, day) for day in (3, 2, 1)]
    frame = pl.DataFrame(MESSAGES[::-1], ["Sender", "Recipient"], orient="row").with_columns(
        time=pl.Series(times)
    )
    frame.write_parquet("edges.parquet")
    frame.write_excel("edges.xlsx", position="B3")
    assert order(audit("edges.parquet")) == order(audit("edges.xlsx")) == MESSAGES


@pytest.mark.parametrize(
    "times",
    [
        ["999999999", "1000000000.5", "1700000000"],
        ["4/15/04 2:56 AM", "4/15/04 2:56 PM", "10/2/04 1:00 AM"],
        ["02/01/2024", "13/01/2024", "01.02.2024"],
        ["31 Dec 2023", "Jan 2, 2024", "2024/02/01"],
        ["2024-01-01T12:00:00+05:00", "2024-01-01 08:00", "2024-01-01T09:00:00Z"],
    ],
)
def test_rows_are_put_in_the_order_of_their_times(audit, times):
    rows = [(*pair, time) for pair, time in zip(MESSAGES, times, strict=True)]
    assert order(audit(table(rows[::-1], "source,target,timestamp"))) == MESSAGES


def test_a_date_that_could_go_either_way_is_refused_until_settled(audit):
    file = table([("a", "b", "01/02/2024"), ("b", "c", "02/01/2024")], "from,to,date")
    with pytest.raises(InputError, match=r"line 2: the date '01/02/2024' could be day-first"):
        audit(file)
    assert (
        order(audit(file, dates="day-first"))
        == order(audit(file, dates="month-first"))[::-1]
        == [("b", "c"), ("a", "b")]
    )


def test_runs_rounds_weights_and_tokens_are_taken_up(audit):
    rows = [
        ("x", 2, "a", "b", 3, 10),
        ("y", 1, "a", "b", "2.0", 5),
        ("x", 1, "b", "a", 1, ""),
        ("x", 1, "a", "a", 1, ""),
    ]
    result = audit(table(rows, "run_id,round,src,dst,weight,tokens"))
    assert (result.runs, edges(result)) == (
        2,
        {("a", "b"): (5, "stated"), ("b", "a"): (1, "stated")},
    )
    assert result.edges["input_tokens"].to_list() == [15, None]
    assert result.to_dict()["metrics"]["top_share"]["value"] == pytest.approx((3 / 4 + 1) / 2)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("boss,minion,n\na,b,2\n", "source=boss,target=Minion"),
        ("boss,minion,n\na,b,2\n", "boss,minion"),
        ("b a 2\n", "target,source,weight"),
        ("2,b,a\n", "source=3,target=2,weight=1"),
        ("from,sender,to,weight,n\nz,a,b,?,2\n", "source=sender,weight=n"),
    ],
)
def test_columns_settles_doubt(audit, text, columns):
    Path("t.csv").write_text(text)
    assert edges(audit("t.csv", columns=columns)) == {("a", "b"): (2, "stated")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("boss,minion,score\na,b,2\n", "line 1: does not name a source and a target"),
        ("boss,minion\n" + "a,b\nb,a\n" * 3, "line 1: does not name a source and a target"),
        ("sender,text\na,hello\n", "line 1: does not name a source and a target"),
        ("from,sender,to\na,b,c\n", "both 'sender' and 'from' could be the source"),
        ("source,target\na,b\nDoe, J,b\n", "line 3: has 3 cells"),
        ('source,target\na,"b\nc,d\n', "line 2: a quote is left open"),
        ('source,target,weight\na,b,"1,200"\n', "line 2: the weight '1,200' could be thousands"),
        ("source,target,round\na,b,#N/A\n", "line 2: the round '#N/A' is no plain number"),
        ("source,target,time\na,b,soon\n", "line 2: 'soon' is no time"),
        ("source,target,weight\na,b,900000000\n", "past the limit"),
        ("source,target\n", "holds no message"),
        ("This is a licence.\nIt is not a log of any kind.\n", "no known format"),
        ('{"colour": "red"}', "no known format. Its keys are colour"),
        ("[" * 100_000, "limit of nesting"),
        ("", "is empty"),
    ],
    ids=range(15),
)
def test_a_bad_table_is_refused_with_its_line_and_cause(audit, text, message):
    Path("t.csv").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        audit("t.csv")


def test_an_endless_line_and_a_packed_bomb_are_refused(audit):
    Path("line.csv").write_bytes(b"source,target\na," + b"b" * 2**26)
    Path("bomb.csv.gz").write_bytes(gzip.compress(b"a,b\n" * 2**20) * 80)
    for name, message in (
        ("line.csv", "line 2: is past the limit"),
        ("bomb.csv.gz", "200 times its size"),
    ):
        with pytest.raises(InputError, match=message):
            audit(name)


def test_messages_as_json_lines_give_their_usage_and_a_hint_at_their_runs(audit):
    usage = {"input_tokens": 30, "output_tokens": 4, "cache_read_input_tokens": 70}
    records = [
        {"id": at, "ticket_id": f"T{at // 4}", "from": "ab"[at % 2], "to": to, "usage": usage}
        for at, to in enumerate(["b", "a", "b", "All"] * 3)
    ]
    Path("chat.jsonl").write_text("\n".join(map(json.dumps, records)))
    result = audit("chat.jsonl")
    assert result.agents.select("input_tokens", "output_tokens").sum().row(0) == (1200, 48)
    assert result.runs == 1 and "add --columns run=ticket_id" in result.warnings[0]
    hinted = audit("chat.jsonl", columns="run=ticket_id")
    assert hinted.runs == 3
    assert hinted.warnings == [
        "Recipients that may mean everyone were each taken as one agent (1): 'All'."
    ]
