"""Messages that tell their recipient what it has already been told."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from scipy.special import bdtr, bdtrc

from swarmscope.analysis.contracts import Analysis, Detector, Judgement, Scope, Topic, shared
from swarmscope.analysis.needs import Need
from swarmscope.analysis.run_arrays import RunArrays, integers
from swarmscope.document import ALPHA, Cited, Exhibit, Metric, phrases, verdict_of
from swarmscope.log.schema import TABLES
from swarmscope.stats.arrays import Ints
from swarmscope.stats.kernels import compiled_after
from swarmscope.stats.text import Corpus, Workspace, corpus_of, max_cosines, workspace
from swarmscope.topics.flow.boilerplate import telling
from swarmscope.topics.traffic.graph import LEAST_MESSAGES, named

ALIKE, WINDOW, TOLERATED = 0.9, 20, 0.05
_MOST_COMPARED, _CHARACTERS_COMPARED = 20_000, 4_000
_HEARD = pl.col("target").is_not_null() | (pl.col("label") == "broadcast")
_COMPARED = pl.Schema(
    dict.fromkeys(["cell", "run", "event", "original"], pl.Int64())
    | {"source": pl.String(), "repeated": pl.Boolean()}
)


def _with_text(part: RunArrays) -> pl.DataFrame:
    events = part.log.events
    if (events["kind"] == "turn").any():
        # Where only the order of turns shows a handoff, what it carries is its sender's reply.
        reply = pl.when(kind="turn").then("text").forward_fill().over("run", "agent")
        carried = pl.when(kind="handoff", evidence="order").then(reply)
        events = events.with_columns(pl.col("text").fill_null(carried))
    heard = events.filter(_HEARD).drop_nulls("text")
    texts = part.log.table("texts") if len(heard) else pl.DataFrame(schema=TABLES["texts"])
    worded = heard.join(texts, on="text", maintain_order="left")
    return worded.filter(pl.col("content").str.contains(r"\S"))


@shared
def compared_messages(analysis: Analysis) -> pl.DataFrame:
    """The messages that count, each with whether it is `repeated`, and then its `original`."""
    pieces, compared = [], Counter[int]()
    for part in analysis.sample():
        cells = part.log.runs.select("run", "cell")
        texts = _with_text(part).join(cells, on="run", maintain_order="left")
        for (cell,), every in texts.group_by("cell", maintain_order=True):
            sent = telling(every, analysis)
            place = _originals(sent, max(0, _MOST_COMPARED - compared[cell]))
            compared[cell] += len(sent)
            original = sent["event"].gather(place)
            sent = sent.with_columns(original=original, repeated=original != pl.col("event"))
            sent = named(sent, part.log)
            pieces.append(sent.select(_COMPARED.names()).cast(_COMPARED))
    return pl.concat([_COMPARED.to_frame(), *pieces])


def _originals(sent: pl.DataFrame, compared: int) -> Ints:
    """The place of the message that each one repeats, or its own place if it is new."""
    audience = pl.when(pl.col("label").ne_missing("broadcast")).then("target")
    sent = sent.select("run", "content", audience=audience)
    first = pl.int_range(pl.len()).alias("place")
    places = sent.with_columns(first).select(pl.first("place").over("run", "audience", "content"))
    original: Ints = places.to_series().cast(pl.Int64).to_numpy(writable=True)
    corpus = corpus_of(sent["content"][:compared].str.head(_CHARACTERS_COMPARED))
    # Messages to one audience lie together, and `since` is where they begin.
    heard = sent[:compared].with_columns(first).sort("run", "audience", maintain_order=True)
    since = heard.with_columns(first).select(pl.first("place").over("run", "audience"))
    order, space = integers(heard, "place"), workspace(corpus, WINDOW + 1)
    _find_alike(corpus, order, integers(since, "place"), space, original)
    return original


def _terms_compared(corpus: Corpus, order: Ints, since: Ints, *_: object) -> int:
    earlier = np.minimum(np.arange(len(order)) - since, WINDOW)
    return int(np.diff(corpus.start)[order] @ (earlier + 1))


@compiled_after(200_000, _terms_compared)
def _find_alike(corpus: Corpus, order: Ints, since: Ints, space: Workspace, original: Ints) -> None:
    for at in range(len(order)):
        message, earlier = order[at : at + 1], order[max(since[at], at - WINDOW) : at]
        is_new = len(earlier) and original[order[at]] == order[at]
        if is_new and max_cosines(corpus, earlier, message, 0, space)[0] >= ALIKE:
            most = -1.0
            for other in range(len(earlier)):
                likeness = max_cosines(corpus, earlier[other : other + 1], message, 0, space)[0]
                if likeness > most:
                    most, original[order[at]] = likeness, earlier[other]


def _shown(repeats: pl.DataFrame) -> Iterator[Exhibit]:
    """The message that was repeated most comes first."""
    again = repeats.group_by("run", "original", maintain_order=True).agg("event")
    for run, original, events in again.sort(
        -pl.col("event").list.len().cast(int), maintain_order=True
    ).rows():
        yield Exhibit([Cited("Original", run, [original]), Cited("Repeat", run, events)])


def _judge(scope: Scope) -> Judgement:
    """A message is a repeat if its recipient already had it in that run: word for word, or with a
    TF-IDF cosine of 0.9 to one of its last 20 messages. Boilerplate and bare acknowledgements are
    left out. The test takes messages as independent."""
    compared = compared_messages(scope.analysis).filter(cell=scope.cell)
    repeats = compared.filter("repeated")
    count, total = len(repeats), len(compared)
    if not total:
        return Judgement("not_measurable", "Every message is boilerplate or an acknowledgement.")
    p = float(bdtrc(count - 1, total, TOLERATED))
    text = (
        f"{count:,} of {phrases.counted(total, 'message')} ({count / total:.1%}) told their "
        f"recipient what it had already been told. Up to {TOLERATED:.0%} is tolerated (p = "
        f"{phrases.p_value(p)})."
    )
    verdict = verdict_of(p, bdtr(count, total, 2 * TOLERATED) <= ALPHA)
    if total < LEAST_MESSAGES:
        verdict, text = "inconclusive", f"{text} The log is too small for a verdict."
    advice = ""
    if count and not scope.analysis.is_study:
        most = repeats["source"].fill_null("an unnamed agent").mode().min()
        advice = (
            f"{phrases.name(most)} repeats most. Try showing agents what they have sent, or ending "
            "a chat that adds nothing."
        )
    first = repeats.select("run", "event").row(0, named=True) if count else {}
    numbers = {"value": count / total, "p": p, "messages": total, **first}
    return Judgement(verdict, text, numbers, partial(_shown, repeats), advice=advice)


TEXT = Need("The log holds the text of no message from one agent to another.", _with_text)
_SHARE = "Share of messages that told their recipient what it had already been told."
# `redundancy` is the released name. A study that pools facts has another metric of that name.
_NAMES = tuple(Metric(n, "Repeated messages", _SHARE, True) for n in ("repeat_share", "redundancy"))
_REDUNDANCY = Detector(
    "redundancy", "Are messages repeated?", _judge, (TEXT,), is_problem=True, gated_as=_NAMES
)
TOPIC = Topic(detectors=(_REDUNDANCY,))
