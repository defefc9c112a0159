import gzip
import re
from pathlib import Path

import polars as pl
import pytest

import swarmscope
from swarmscope import InputError
from tests.support.commands import command

COUNTS = [1] * 30 + [0, 2, 2, 2, 3, 5, 12, 40]
QUICK = {"bootstrap": 20, "gof": 20}
EXPECTED = swarmscope.fit(COUNTS, **QUICK).to_dict


def lines(form):
    return "".join(form.format(count) for count in COUNTS)


@pytest.mark.parametrize(
    ("data", "column"),
    [
        (("cascade size\n" + lines("{}\n")).encode(), None),
        (("# made today\n\n" + lines(" {}  # one more\n\n")).encode(), None),
        (lines("{}.0\r\n").encode("utf-8-sig"), None),
        (lines('"{}"\r').encode("utf-16"), None),
        (("size\n" + lines("{:.3e}\n")).encode(), "size"),
        (("Results\n\nname;Size \n" + lines('"a;b";{},0 # note\n') + ";\n").encode(), "size"),
        (("size\tnote\n" + lines("{}\tx, y\n")).encode(), "size"),
        (("Table of size\n#,size\n# note, here\n" + lines("#1,{}\n")).encode(), "size"),
        (("size\tnote (a, b, c)\n" + lines("{}\tx\n")).encode(), "size"),
        (("id size\n" + lines("7  {}\n")).encode(), "size"),
    ],
)
def test_counts_read_however_they_were_saved(data, column):
    Path("counts.txt").write_bytes(data)
    assert swarmscope.fit("counts.txt", column=column, **QUICK).to_dict() == EXPECTED()


def test_tables_in_other_formats():
    table = pl.DataFrame({"size": COUNTS, "run": [number % 4 for number in range(len(COUNTS))]})
    table.write_parquet("t.parquet")
    table.write_ndjson("t.jsonl")
    Path("t.csv.gz").write_bytes(gzip.compress(table.write_csv().encode()))
    for name in ("t.parquet", "t.jsonl", "t.csv.gz"):
        assert swarmscope.fit(name, column="size", **QUICK).to_dict() == EXPECTED()
    assert "independent" in str(EXPECTED()["warnings"])
    assert "independent" not in str(
        swarmscope.fit("t.jsonl", column="size", run_column="run").warnings
    )


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("1\n\n-2\n", None, "line 3: -2 is negative"),
        ("-2\n1\n3", None, "line 1: -2 is negative"),
        ("1\n2.5\n", None, "line 2: 2.5 is fractional"),
        ("size\n1\nmany\n", None, "line 3: 'many' is not a number"),
        ("nan\n1\n2", None, "line 1: 'nan' is not a number"),
        ("1\n1,000\n", None, "line 2: '1,000' could be thousands"),
        ("1\n2\n#DIV/0!\n", None, "line 3: '#DIV/0!' is not a number"),
        ("size,b\n1,x\n#N/A,y\n", "size", "line 3: '#N/A' is not a number"),
        ('size,b\n1,x\n2,"open\n3,y\n', "size", "line 3: a quote is left open"),
        ("a,size\nx,1\ny,2\nTotal,3", "size", "line 4: looks like a row of totals"),
        ("1\n1e99\n", None, "past the limit"),
        ("a,b\n1,2\n3,4", None, "--column"),
        ("a,size\n1,2\n3,\n", "size", "line 3: '' is not a number"),
        ("a,size\n1,2", "sise", "Did you mean 'size'?"),
        ("4\n4\n0\n", None, "two distinct values"),
        ("# nothing\n", None, "holds no counts"),
    ],
)
def test_a_bad_value_is_refused_by_line(text, column, message):
    Path("c.csv").write_text(text)
    with pytest.raises(InputError, match=re.escape(message)):
        swarmscope.fit("c.csv", column=column)


def test_the_command_keeps_its_contract(shared):
    fit = command("fit", shared / "data/tails/words.txt", "--out", "out", "--json").json
    assert (fit["n"], fit["xmin"], fit["n_tail"], fit["heavy_tail"]) == (18855, 7, 2958, True)
    assert fit["power_law"]["low"] < fit["power_law"]["alpha"] < fit["power_law"]["high"]
    assert fit["lognormal"]["boundary"] and fit["lognormal"]["mu"] is None
    assert len(fit["comparisons"]) == 6 and Path("out/figures/ccdf.pdf").exists()
    Path("few.txt").write_text(lines("{}\n"))
    assert "Undecided: the tail has" in command("fit", "few.txt", "--xmin", 2).stderr


def test_runs_named_with_a_hash_stay_apart():
    Path("t.csv").write_text(
        "run,size\n" + "".join(f"Run #{n % 3},{c}\n" for n, c in enumerate(COUNTS))
    )
    assert "independent" not in str(
        swarmscope.fit("t.csv", column="size", run_column="run").warnings
    )


@pytest.mark.parametrize("xmin", [10**5, 10**15 - 1])
def test_a_tail_too_narrow_for_floats_gets_no_truncated_fit(xmin):
    result = swarmscope.fit([xmin] * 60 + [xmin + 1] * 40, out="out", **QUICK)
    assert result.to_dict()["truncated_power_law"]["loglik"] is None and "too narrow" in str(
        result.warnings
    )
