"""The relay's scripted agent: it says whatever is least like what has been heard."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from swarmscope.engine.contracts import Actions, Game, Turns
from swarmscope.log import NOTHING
from swarmscope.stats.arrays import Ints
from swarmscope.stats.kernels import compiled
from swarmscope.stats.text import Corpus, Workspace, max_cosines, workspace
from swarmscope.worlds.relay.views import RelayViews

# Cosines closer than this are a tie, so that rounding cannot decide.
_TIE = 1e-12


@dataclass(frozen=True)
class NoveltySeeker:
    """States the unheard fact that is least similar to any heard one (by TF-IDF cosine; the first
    on a tie). If all its facts were heard, it repeats the one most similar to the latest new
    fact."""

    corpus: Corpus

    def act(self, game: Game[Any], turns: Turns, views: RelayViews, own: Ints) -> Actions:
        space = workspace(self.corpus, views.facts.shape[1] + views.heard.shape[1])
        return {"fact": _choose(self.corpus, views.facts[own], views.heard[own], space)}


@compiled
def _choose(corpus: Corpus, known: Ints, heard: Ints, space: Workspace) -> Ints:
    chosen = np.full(len(known), NOTHING)
    unheard = np.empty(known.shape[1], np.int64)
    for turn in range(len(known)):
        facts, earlier = known[turn, : _length(known[turn])], heard[turn, : _length(heard[turn])]
        count = 0
        for fact in facts:
            if fact not in earlier:
                unheard[count] = fact
                count += 1
        options = unheard[:count] if count else facts
        since, sign = (0, 1.0) if count else (len(earlier) - 1, -1.0)
        if len(options):
            best = 0
            if len(options) > 1:
                cosine = max_cosines(corpus, earlier, options, since, space)
                for option in range(1, len(options)):
                    if sign * cosine[option] < sign * cosine[best] - _TIE:
                        best = option
            chosen[turn] = options[best]
    return chosen


@compiled
def _length(padded: Ints) -> int:
    length = 0
    while length < len(padded) and padded[length] != NOTHING:
        length += 1
    return length
