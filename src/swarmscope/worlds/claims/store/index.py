"""An inverted index of claims, and the ranking of those that match a query."""

from typing import NamedTuple

import numpy as np

from swarmscope.log import NOTHING
from swarmscope.stats.arrays import Floats, Ints, Keys
from swarmscope.stats.kernels import compiled
from swarmscope.stats.random import next_pair


class Postings(NamedTuple):
    """A linked list of claims for each term. Entries count from 1, so that 0 ends a list."""

    newest: Ints
    length: Ints
    claim: Ints
    older: Ints


class Queries(NamedTuple):
    """`terms[i]` is padded with NOTHING. `stored[i]` counts the claims of the asker's run."""

    node: Ints
    terms: Ints
    stored: Ints
    key: Keys


class TermIndex:
    """Which claims hold each term. Terms and claims are numbers, and no two runs share one."""

    def __init__(self, claims: int) -> None:
        self._postings = Postings(*(np.zeros(1, np.int64) for _ in Postings._fields))
        self._entries, self._relevance = 1, np.zeros(claims)

    def add(self, term: Ints, claim: Ints) -> None:
        """Note that `claim[i]` holds `term[i]`. No pair may be added twice."""
        self._make_room(int(term.max(initial=0)) + 1, self._entries + len(term))
        _link(self._postings, self._entries, term, claim)
        self._entries += len(term)

    def best(
        self, queries: Queries, k: int, event: Ints, depth: int, boost: Ints | None, by_chance: bool
    ) -> Ints:
        """For each query, the k best of others' claims that hold any of its terms, best first.

        Relevance is the sum of ln(1 + stored claims / claims with the term) over the terms held.
        A `boost` multiplies it by 1 + ln(1 + boost[claim]). Ties fall at random, and `by_chance`
        all claims tie. The draws hash a claim's `event`, so the index's own order cannot matter.
        """
        self._make_room(int(queries.terms.max(initial=0)) + 1, 0)
        given = np.empty(0, np.int64) if boost is None else boost
        return _best(self._postings, queries, k, event, depth, given, by_chance, self._relevance)

    def _make_room(self, terms: int, entries: int) -> None:
        sizes = zip(self._postings, (terms, terms, entries, entries), strict=True)
        grown = (own if len(own) >= size else np.pad(own, (0, size)) for own, size in sizes)
        self._postings = Postings(*grown)


@compiled
def _link(postings: Postings, first: int, term: Ints, claim: Ints) -> None:
    for at, own in enumerate(term):
        postings.claim[first + at], postings.older[first + at] = claim[at], postings.newest[own]
        postings.newest[own] = first + at
        postings.length[own] += 1


@compiled
def _best(
    postings: Postings,
    queries: Queries,
    k: int,
    event: Ints,
    depth: int,
    boost: Ints,
    by_chance: bool,
    relevance: Floats,
) -> Ints:
    """`relevance` is scratch, and is all zeros before and after."""
    found, met = np.full((len(queries.node), k), NOTHING), np.empty(len(relevance), np.int64)
    scores, draws = np.empty(k), np.empty(k)
    for query, node in enumerate(queries.node):
        matches = kept = 0
        for term in queries.terms[query]:
            entry = 0 if term == NOTHING else postings.newest[term]
            weight = np.log1p(queries.stored[query] / max(1, postings.length[term]))
            while entry:
                claim, entry = postings.claim[entry], postings.older[entry]
                if claim // depth != node:
                    met[matches], matches = claim, matches + (relevance[claim] == 0)
                    relevance[claim] += weight
        for claim in met[:matches]:
            score, relevance[claim] = 0.0 if by_chance else relevance[claim], 0
            if len(boost) and boost[claim]:
                score *= 1 + np.log1p(boost[claim])
            draw, at = next_pair(queries.key[query] + np.uint64(event[claim]))[1], kept
            while at and (score, draw) > (scores[at - 1], draws[at - 1]):
                at -= 1
                if at + 1 < k:
                    found[query, at + 1] = found[query, at]
                    scores[at + 1], draws[at + 1] = scores[at], draws[at]
            if at < k:
                found[query, at], scores[at], draws[at] = claim, score, draw
                kept = min(kept + 1, k)
    return found
