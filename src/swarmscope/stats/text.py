"""Tokens, keywords and TF-IDF cosine similarity."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from swarmscope.stats.arrays import Bools, Floats, Ints, offsets
from swarmscope.stats.kernels import compiled

FUNCTION_WORDS = frozenset(
    {"the", "was", "were", "are", "and", "for", "with", "from", "that", "this"}
    | {"has", "had", "have", "not", "but", "which", "when"}
)
# Thai, kana and Han are written without spaces, so their character pairs stand in for words.
_UNSPACED = re.compile("([\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+)")
_SHORT_WORDS = re.compile(f"{_UNSPACED.pattern}|[\uac00-\ud7a3]{{2}}")


class _Blanks(dict[int, int]):
    """A table for `str.translate`, which makes a space of all but letters, digits and marks."""

    def __missing__(self, code: int) -> int:
        return self.setdefault(code, code if unicodedata.category(chr(code))[0] in "LNM" else 32)


_BLANKS = _Blanks()


@lru_cache(maxsize=2**14)
def tokens(text: str) -> tuple[str, ...]:
    """Lower-case runs of letters and digits, in any script: `[a-z0-9]+` for ASCII text."""
    return tuple(_spaced(text).split())


def _spaced(text: str) -> str:
    """The tokens, with only spaces between them."""
    if text.isascii():
        return text.lower().translate(_BLANKS)
    spaced = unicodedata.normalize("NFKC", text).lower().translate(_BLANKS)
    return _UNSPACED.sub(_in_pairs, spaced)


def _in_pairs(found: re.Match[str]) -> str:
    word = found[0]
    return f" {' '.join(word[at : at + 2] for at in range(max(1, len(word) - 1)))} "


def is_keyword(token: str) -> bool:
    """Three characters or more (two in East Asian scripts), and not a common function word."""
    return (len(token) >= 3 or bool(_SHORT_WORDS.match(token))) and token not in FUNCTION_WORDS


class Corpus(NamedTuple):
    """Each document's term counts, in CSR form. `keyword[term]` says whether a term is one."""

    start: Ints
    term: Ints
    frequency: Floats
    keyword: Bools


def corpus_of(texts: Iterable[str]) -> Corpus:
    """Terms are numbered, and listed in each document, in the order in which they first occur."""
    spaced = pl.Series([*map(_spaced, texts)], dtype=pl.String)
    found = pl.DataFrame({"token": spaced.str.split(" ")}).with_row_index("document")
    found = found.explode("token").filter(pl.col("token") != "")
    vocabulary = found["token"].unique(maintain_order=True)
    found = found.with_columns(pl.col("token").cast(pl.Enum(vocabulary)).to_physical())
    counts = found.group_by("document", "token", maintain_order=True).len()
    return Corpus(
        # Unsigned, so that compiled loops need not allow for indices from the end.
        offsets(counts["document"].to_numpy(), len(spaced)).astype(np.uint32),
        np.array(counts["token"].to_numpy(), np.uint32),
        np.array(counts["len"].to_numpy(), np.float64),
        np.array([is_keyword(token) for token in vocabulary], np.bool_),
    )


class Workspace(NamedTuple):
    """Scratch arrays for `max_cosines`, which leaves the first two as it found them."""

    documents_with: Ints
    weight: Floats
    logarithm: Floats
    result: Floats


def workspace(corpus: Corpus, most_documents: int) -> Workspace:
    terms = len(corpus.keyword)
    logarithm = np.log1p(np.arange(most_documents + 1, dtype=np.float64))
    return Workspace(np.zeros(terms, np.int64), np.zeros(terms), logarithm, logarithm.copy())


@compiled
def max_cosines(
    corpus: Corpus, earlier: Ints, candidates: Ints, since: int, space: Workspace
) -> Floats:
    """Each candidate's greatest TF-IDF cosine to `earlier[since:]`, or 0 where that is empty.

    Weights are raw counts times ln((1 + D) / (1 + df)) + 1, over the D documents of `earlier` and
    `candidates` together. The result is overwritten by the next call.
    """
    start, term, frequency, _ = corpus
    documents_with, weight, logarithm, result = space
    for group in (earlier, candidates):
        for document in group:
            for at in range(start[document], start[document + 1]):
                documents_with[term[at]] += 1
    ceiling = logarithm[len(earlier) + len(candidates)] + 1
    for index, candidate in enumerate(candidates):
        own_norm = best = 0.0
        for at in range(start[candidate], start[candidate + 1]):
            weight[term[at]] = frequency[at] * (ceiling - logarithm[documents_with[term[at]]])
            own_norm += weight[term[at]] ** 2
        for position in range(since, len(earlier)):
            dot = norm = 0.0
            for at in range(start[earlier[position]], start[earlier[position] + 1]):
                other = frequency[at] * (ceiling - logarithm[documents_with[term[at]]])
                dot += other * weight[term[at]]
                norm += other * other
            if dot > 0:
                best = max(best, dot / np.sqrt(norm * own_norm))
        result[index] = best
        for at in range(start[candidate], start[candidate + 1]):
            weight[term[at]] = 0.0
    for group in (earlier, candidates):
        for document in group:
            for at in range(start[document], start[document + 1]):
                documents_with[term[at]] = 0
    return result[: len(candidates)]
