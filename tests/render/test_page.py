import csv
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from scipy import stats

import swarmscope
from swarmscope.document import drawing
from swarmscope.document.drawing import STYLE
from swarmscope.document.spreadsheet import write_csv
from swarmscope.render.terminal import show
from swarmscope.study.reading import BUNDLED
from tests.support.studies import relay

HOSTILE = "</script><img src=x onerror=alert(1)> $\\x$ [bold]\x1b[2J 桥"


SMALLER = {"agents": [8, 16], "task": ["qa", "coding"], "topology": ["ring", "star"]}


def assert_opens_offline_with_findings_then_figures_then_method(result, visit):
    for width in (1200, 375):
        page = visit(result, width)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator("h2").all_inner_texts() == [
        "Findings",
        "Figures",
        "Explore",
        "Numbers",
        "Method",
    ]
    assert result.findings[0].text in page.text_content("#findings")
    assert "not evidence about language models" in page.inner_text("header")
    assert page.evaluate(
        "document.images.length > 4 && [...document.images].every(i => i.naturalWidth)"
    )
    for place in page.locator("figcaption .files span").all_text_contents():
        assert (result.out / place).stat().st_size


# The next test opens the report of `dti`.
@pytest.mark.pages
@pytest.mark.parametrize("study", sorted(BUNDLED.keys() - {"dti"}))
def test_a_bundled_studys_report(run, visit, study):
    smaller = {"elites": SMALLER, "store": {"agents": [8, 16], "dropout": 0.25, "rounds": 5}}
    result = run(study, runs=4, report=True, nulls=20, set=smaller.get(study, {}))
    assert_opens_offline_with_findings_then_figures_then_method(result, visit)


@pytest.mark.pages
def test_the_heat_map_holds_paired_gains_and_the_laws_leave_out_the_interventions(run, visit):
    grid = SMALLER | {"integration": ["none", "dti"]}
    result = run("dti", runs=4, report=True, nulls=20, set=grid)
    assert_opens_offline_with_findings_then_figures_then_method(result, visit)
    own = result.run_metrics.filter(task="coding", topology="ring")
    by_run = own.pivot(
        "integration", index="replicate", values="success", aggregate_function="mean"
    )
    paired = stats.ttest_rel(by_run["dti"], by_run["none"]).confidence_interval()
    cell = pl.read_csv(result.out / "figures/gains_dti.csv").filter(task="coding", topology="ring")
    # The side of the gains' skew, here the lower, is stretched.
    stretch = 1 + 1.5 * -stats.skew(gains := by_run["dti"] - by_run["none"], bias=False) / 2
    low = gains.mean() - stretch * (gains.mean() - paired.low)
    assert cell.select("low", "high").row(0) == pytest.approx((low, paired.high))
    drawn = {file.stem for file in (result.out / "figures").glob("*.svg")}
    assert drawn >= {
        "ccdf_tce_by_integration",
        "maximum_by_integration",
        "top10_share",
        "tokens_shown",
    }
    assert drawn >= {
        "ccdf_tce",
        "routing",
        "beta_by_kind",
        "beta_and_elites",
        "composition",
        "flowers",
    }
    assert result.to_dict()["laws"]["runs"] == result.runs / 2


def test_the_table_behind_a_figure_holds_its_numbers(run):
    result = run("density", runs=5, report=True)
    table = pl.read_csv(result.out / "figures/recovery.csv")
    columns = ["density", "mean", "low", "high"]
    assert table.select(columns).equals(result.cells.filter(metric="recovery").select(columns))


def test_a_pdf_embeds_truetype_fonts_as_journals_ask(monkeypatch):
    monkeypatch.setattr(drawing, "STYLE", STYLE)
    swarmscope.fit([1, 1, 2, 3, 5, 8, 13], bootstrap=0, gof=0, out="fit")
    content = Path("fit/figures/ccdf.pdf").read_bytes()
    assert b"/CIDFontType2" in content and b"/Type3" not in content


def test_an_audits_figures_embed_their_font_and_hold_any_name_as_text(audit):
    names = ["Zoë", "研究员", "연구원", "a<b&c", "😀"]
    Path("edges.csv").write_text("from,to\n" + "".join(f"lead,{name}\n" for name in names), "utf-8")
    for figure in ("graph", "messages_by_agent"):
        file = audit("edges.csv", report=True).out / f"figures/{figure}.svg"
        assert {*names} < {text.strip() for text in ElementTree.parse(file).getroot().itertext()}
        content = file.with_suffix(".pdf").read_bytes()
        assert b"/FontFile2" in content and b"/Type3" not in content and b"Helvetica" not in content


def test_hostile_text_stays_text(run, visit, capsys):
    def agent(view, rng, mood=""):
        return rng.choice(view.facts)

    study = relay(factors={"mood": [HOSTILE[:47], HOSTILE[-16:], "=1+1"]}, policy=agent)
    result = run(study | {"title": HOSTILE}, report=True)
    assert visit(result).inner_text("h1") == HOSTILE
    show(result._document)
    printed = capsys.readouterr().out
    assert "[bold]\\x1b[2J" in printed and "\x1b" not in printed
    assert "\n'=1+1," in (result.out / "figures/recovery.csv").read_text(encoding="utf-8")


def test_a_spreadsheet_gets_no_formula_and_keeps_its_numbers(tmp_path):
    write_csv(pl.DataFrame({"@name": ["=1+1", " -x", "a=b"], "n": [-1, 2, 3]}), tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows == [["'@name", "n"], ["'=1+1", "-1"], ["' -x", "2"], ["a=b", "3"]]


@pytest.mark.parametrize(
    "study",
    [
        relay(1),
        relay(
            2, {"topology": ["ring", "star"], "agents": [4, 70], "visibility": ["shared", "local"]}
        ),
    ],
)
def test_other_designs_get_a_report_too(run, visit, study):
    page = visit(run(study, report=True))
    assert (
        page.locator("figure").count() >= 4 and "nan" not in page.inner_text("main").lower().split()
    )


@pytest.mark.pages
def test_an_audit_and_a_fit_open_offline_too(visit, shared):
    audited = swarmscope.audit(shared / "data/claim-traces/GAIA", nulls=9)
    for result, figures in (
        (audited, 12),
        (swarmscope.fit(shared / "data/tails/words.txt", out="fit"), 1),
    ):
        page = visit(result, 375)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        assert page.locator("figure").count() >= figures and "heavy" in result._repr_html_()
        assert "nan" not in page.inner_text("main").lower().split()
