"""Text that says nothing about one message: the task, what most runs share, and "OK"."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np
import polars as pl

from swarmscope.analysis.contracts import Analysis, shared
from swarmscope.analysis.run_arrays import integers
from swarmscope.stats.arrays import Bools, Ints, Ragged
from swarmscope.stats.words.fragments import in_enough_texts, is_among, within
from swarmscope.stats.words.shingles import WIDTH, hashed_words, shingles_of, words_of
from swarmscope.topics.flow.talk import SpokenText, talks

_LEAST_TEXTS, _NEARLY_ALL, _WORDY = 5, 0.8, 8
_RUNS_COMPARED, _LEAST_RUNS = 100, 3
_SHINGLES = pl.Schema({"run": pl.Int64, "shingle": pl.Int64})
ACKNOWLEDGING = (
    "ok okay k yes yep no sure done ack acknowledged noted understood received roger agreed thanks "
    "thank you got it will do sounds looks good great fine all right to me that very much lgtm"
)


@shared
def common_shingles(analysis: Analysis) -> Ints:
    """Those that most runs share. Runs of one task count once, and a hundred evenly spaced runs
    stand for more. A study's runs repeat one task by design, so it has none."""
    if analysis.is_study:
        return np.empty(0, np.int64)
    tasks = dict(_tasks(analysis).group_by("run").agg(pl.sum("shingle")).rows())
    every = (run for talk in talks(analysis) for run in np.unique(talk.run).tolist())
    runs = list({tasks.get(run, run): run for run in every}.values())
    runs = runs[:: len(runs) // _RUNS_COMPARED + 1]
    if len(runs) < _LEAST_RUNS:
        return np.empty(0, np.int64)
    found = (_by_run(talk, np.isin(talk.run, runs))["shingle"] for talk in talks(analysis))
    counts, least = pl.concat(found).value_counts(), max(_LEAST_RUNS, len(runs) // 2 + 1)
    return integers(counts.filter(pl.col("count") >= least), "shingle")


@shared
def _tasks(analysis: Analysis) -> pl.DataFrame:
    return pl.concat([_SHINGLES.to_frame(), *(_by_run(t, t.is_a_task) for t in talks(analysis))])


def _by_run(talk: SpokenText, chosen: Bools) -> pl.DataFrame:
    """Each run's distinct shingles in the chosen passages."""
    shingles = talk.shingles(np.flatnonzero(chosen))
    run = talk.run[chosen][shingles.owner]
    distinct = pl.Series(within(run, shingles.values)).arg_unique()
    return pl.DataFrame([run, shingles.values], _SHINGLES)[distinct]


def in_nearly_all(texts: Sequence[list[int]]) -> set[int]:
    """The fragments that 80% of five or more texts have, such as those of a preamble."""
    if len(texts) < _LEAST_TEXTS or sum(map(len, texts)) == len({*chain(*texts)}):
        return set()
    counts, least = Counter(chain.from_iterable(map(set, texts))), _NEARLY_ALL * len(texts)
    return {fragment for fragment, count in counts.items() if count >= least}


def telling(sent: pl.DataFrame, analysis: Analysis) -> pl.DataFrame:
    """The messages that are no bare acknowledgement. In an audit, each one's `content` is cut down
    to what is no boilerplate."""
    words = hashed_words(sent["content"])
    if not analysis.is_study:
        touched, gone = _boilerplate(words, sent, analysis)
        if touched.any():
            kept = ~gone[np.repeat(touched, words.sizes)]
            left = _only(sent["content"].filter(touched), kept)
            sent = sent.with_columns(sent["content"].clone().scatter(np.flatnonzero(touched), left))
            words = Ragged.of(words.values[~gone], words.marked(~gone))
    return sent.filter(~_is_an_acknowledgement(words))


def _only(texts: pl.Series, kept: Bools) -> pl.Series:
    """The texts with only the words that are kept. `kept` goes through all their words in turn."""
    words = words_of(texts).to_frame("word").with_row_index("text").explode("word")
    left = pl.col("word").filter("kept").str.join(" ")
    return words.with_columns(kept=kept).group_by("text", maintain_order=True).agg(left)["word"]


def _is_an_acknowledgement(words: Ragged) -> Bools:
    """Made only of words such as "OK" and "thanks", or under four words where most are long."""
    is_stock = is_among(words.values, hashed_words(pl.Series([ACKNOWLEDGING])).values)
    sizes, stock = words.sizes, words.marked(is_stock)
    wordy = 2 * (sizes >= _WORDY).sum() > len(sizes)
    return np.asarray((stock == sizes) | ((sizes < WIDTH) & wordy))


def _boilerplate(words: Ragged, sent: pl.DataFrame, analysis: Analysis) -> tuple[Bools, Bools]:
    """Whether each text has any boilerplate, and whether each word is to go.

    A word goes if it is in a shingle of its run's task, or in one that most runs share. A preamble
    to the texts of its run goes too, unless it is all that the text says.
    """
    shingles, run, tasks = shingles_of(words), integers(sent, "run"), _tasks(analysis)
    shared = is_among(shingles.values, common_shingles(analysis))
    if len(tasks := tasks.filter(pl.col("run").is_between(run[0], run[-1]))):
        known = within(integers(tasks, "run"), integers(tasks, "shingle"))
        shared = shared | is_among(within(run[shingles.owner], shingles.values), known)
    texts = np.bincount(run - run[0])
    least = np.where(texts < _LEAST_TEXTS, _LEAST_TEXTS, np.ceil(_NEARLY_ALL * texts))
    preamble = in_enough_texts(shingles, run - run[0], least.astype(np.int64))
    both = _covered(words, shingles, shared | preamble)
    says_more = np.repeat(words.marked(~both) >= WIDTH, words.sizes)
    return words.marked(both) > 0, np.where(says_more, both, _covered(words, shingles, shared))


def _covered(words: Ragged, shingles: Ragged, marked: Bools) -> Bools:
    """Whether each word is in one of the marked shingles."""
    at, covered = np.flatnonzero(marked), np.zeros(len(words.values), np.bool_)
    text = np.searchsorted(shingles.start, at, "right") - 1
    first, last = at - shingles.start[text] + words.start[text], words.start[text + 1] - 1
    for offset in range(WIDTH):
        covered[np.minimum(first + offset, last)] = True
    return covered
