"""How facts spread: how many are recovered, how fast, and how alike they are."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from swarmscope.analysis.contracts import Analysis, Topic
from swarmscope.analysis.curves import Curve, curve_figures
from swarmscope.analysis.needs import runs_with
from swarmscope.analysis.run_arrays import RunArrays, Values, integers
from swarmscope.analysis.run_metrics import Measure
from swarmscope.document import Metric
from swarmscope.log import NOTHING
from swarmscope.stats.arrays import Bools, Floats, Ints, offsets, ratio
from swarmscope.stats.intervals import UNIT, Extent
from swarmscope.stats.kernels import compiled
from swarmscope.stats.text import Corpus, Workspace, corpus_of, max_cosines, workspace

KEYWORD_PERCENT = 85
THRESHOLD = 0.7
CURVE_MESSAGES = 1000


def _measure(part: RunArrays) -> Values:
    """Follow each message into a pool of facts.

    With shared visibility there is one pool, empty at first. With local visibility each agent has
    its own, which starts with the facts it holds, and a message goes into the recipient's. A fact
    is new if its pool lacked it. A message in free words counts as the fact that the world matched
    it to, whose text is the message's `value`.
    """
    texts, facts = part.log.table("texts"), part.log.table("facts")
    corpus, known_texts = corpus_of(texts["content"]), integers(texts, "text")
    local = (part.log.runs["visibility"] == "local").to_numpy()

    def by_run(frame: pl.DataFrame, agent: str) -> tuple[Ints, Ints, Ints]:
        text = integers(frame, "text")
        document = np.where(text == NOTHING, NOTHING, np.searchsorted(known_texts, text))
        return offsets(part.rows(frame), len(part)), integers(frame, agent), document

    held = by_run(facts.filter(pl.col("agent").is_not_null()), "agent")
    expected = by_run(facts.filter(pl.col("agent").is_null()), "agent")
    messages = start, _, stated = by_run(_as_facts(part), "target")
    most = int(np.diff(held[0]).max())
    pools = np.where(local, part.agents, 1)
    new, cosine, recovery, at_first = _follow(
        corpus, workspace(corpus, most + 1), most, pools, held, expected, messages
    )

    row, sent = part.rows(part.traffic), np.diff(start)
    position = np.arange(len(row)) - start[row]
    news, contributed = part.total(row, new), part.total(row, stated != NOTHING)
    first = np.where(at_first >= THRESHOLD - 1e-12, 0, np.inf)
    reached = recovery >= THRESHOLD - 1e-12
    np.minimum.at(first, row[reached], position[reached] + 1.0)
    curve = np.full((len(part), min(sent.max(), CURVE_MESSAGES)), np.nan)
    early = position < CURVE_MESSAGES
    curve[row[early], position[early]] = recovery[early]
    return {
        "recovery": recovery[start[1:] - 1],
        "efficiency": ratio(news, sent),
        "information_gain": ratio(news, contributed),
        # A study's `redundancy` is the similarity of facts. For repeated messages, see repeats.py.
        "redundancy": ratio(part.total(row, cosine * new), news),
        "redundancy_all": ratio(part.total(row, cosine), contributed),
        "messages_to_threshold": np.where(np.isfinite(first), first, np.nan),
        "reached_threshold": np.isfinite(first).astype(np.float64),
        "recovery_curve": curve,
    }


def _in_free_words(runs: pl.DataFrame) -> pl.Expr:
    free = runs.filter(speech="free")["run"].to_list() if "speech" in runs else []
    return pl.col("run").is_in(free)


def _as_facts(part: RunArrays) -> pl.DataFrame:
    free = _in_free_words(part.log.runs)
    return part.traffic.with_columns(text=pl.when(free).then("value").otherwise("text"))


def _unmatched(analysis: Analysis) -> Iterator[str]:
    if not analysis.is_study or "speech" not in analysis.log.runs:
        return
    free, spoken, unmatched = _in_free_words(analysis.log.runs), 0, 0
    for part in analysis.log.parts():
        facts = part.events.filter(free, pl.col("text").is_not_null(), kind="message")["value"]
        spoken, unmatched = spoken + len(facts), unmatched + facts.null_count()
    if unmatched:
        yield (
            f"{unmatched:,} of the {spoken:,} messages in free words matched no fact, and count as "
            "empty. Matching is by keywords, so read some: a retelling in other words is missed."
        )


@compiled
def _follow(
    corpus: Corpus,
    space: Workspace,
    most: int,
    pools: Ints,
    held: tuple[Ints, Ints, Ints],
    expected: tuple[Ints, Ints, Ints],
    messages: tuple[Ints, Ints, Ints],
) -> tuple[Floats, Floats, Floats, Floats]:
    """For each message: whether it was new, its cosine to its pool, and the recovery after it.
    For each run: the recovery before any message."""
    start, recipient, stated = messages
    new, cosine, recovery = np.zeros(len(stated)), np.zeros(len(stated)), np.zeros(len(stated))
    present, at_first = np.zeros(len(corpus.keyword), np.bool_), np.zeros(len(pools))
    for run, count in enumerate(pools):
        wanted = expected[2][expected[0][run] : expected[0][run + 1]]
        pool = np.empty((count, most), np.int64)
        size, recovered = np.zeros(count, np.int64), np.zeros(count, np.int64)
        if count > 1:
            for at in range(held[0][run], held[0][run + 1]):
                own = held[1][at]
                pool[own, size[own]] = held[2][at]
                size[own] += 1
                recovered[own] = _recovered(corpus, pool[own, : size[own]], wanted, present)
        total = recovered.sum()
        at_first[run] = total / (count * len(wanted))
        for at in range(start[run], start[run + 1]):
            own = recipient[at] if count > 1 else 0
            earlier = pool[own, : size[own]]
            if stated[at] in earlier:
                cosine[at] = 1.0
            elif stated[at] != NOTHING and size[own] < most:
                new[at] = 1.0
                cosine[at] = max_cosines(corpus, earlier, stated[at : at + 1], 0, space)[0]
                pool[own, size[own]] = stated[at]
                size[own] += 1
                total -= recovered[own]
                recovered[own] = _recovered(corpus, pool[own, : size[own]], wanted, present)
                total += recovered[own]
            recovery[at] = total / (count * len(wanted))
    return new, cosine, recovery, at_first


@compiled
def _recovered(corpus: Corpus, pool: Ints, wanted: Ints, present: Bools) -> int:
    start, term, _, keyword = corpus
    for fact in pool:
        for at in range(start[fact], start[fact + 1]):
            present[term[at]] = True
    recovered = 0
    for fact in wanted:
        keywords = found = 0
        for at in range(start[fact], start[fact + 1]):
            keywords += keyword[term[at]]
            found += keyword[term[at]] & present[term[at]]
        recovered += 100 * found >= KEYWORD_PERCENT * keywords
    for fact in pool:
        for at in range(start[fact], start[fact + 1]):
            present[term[at]] = False
    return recovered


_METRICS = (
    Metric.of_share(
        "recovery",
        "Recovery",
        "Share of the expected facts that were stated, by 85% of their keywords. With local "
        "visibility, the share that an agent knows, averaged over agents.",
    ),
    Metric.of_share(
        "efficiency",
        "Efficiency",
        "Share of messages that carried a fact that was new to the pool it went into.",
    ),
    Metric.of_share(
        "information_gain",
        "Information gain",
        "New facts over all facts contributed, repeats included. It equals efficiency unless some"
        " messages carry no fact.",
    ),
    Metric(
        "redundancy",
        "Redundancy",
        "How alike new facts are to earlier ones: the mean of each one's greatest TF-IDF cosine.",
        extent=UNIT,
    ),
    Metric(
        "redundancy_all",
        "Redundancy with repeats",
        "The same similarity over every fact stated, where a repeat scores 1.",
        extent=UNIT,
    ),
    Metric(
        "messages_to_threshold",
        "Messages to 70% recovery",
        "Messages until recovery first reaches 0.7, in the runs where it does.",
        extent=Extent(0),
        at_most="rounds",
    ),
    Metric.of_share(
        "reached_threshold",
        "Share of runs at 70% recovery",
        "1 for a run whose recovery reaches 0.7, and else 0.",
    ),
)
_POOLS = runs_with("visibility", "The log does not say which facts were to be pooled.")
_CURVE = Curve(
    "Recovery, message by message", "message", Metric.of_share("recovery_curve", "Recovery")
)
TOPIC = Topic(
    (Measure(_measure, _METRICS, (_POOLS,)),),
    report=lambda analysis: curve_figures(analysis, _CURVE),
    warnings=_unmatched,
)
