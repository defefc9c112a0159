"""The number that the roster shows beside each name."""

from itertools import pairwise

import numpy as np

from swarmscope.stats.arrays import Floats
from swarmscope.worlds.hidden_code.settings import HiddenCodeSettings


class Scoreboard:
    """The game adds to `followers` and `solves`, both indexed `[run, agent]`."""

    def __init__(self, settings: HiddenCodeSettings, runs: int, agents: int) -> None:
        self.followers, self.solves = np.zeros((runs, agents)), np.zeros((runs, agents))
        self._past = [self.followers.copy()]
        """All zeros, followed by the follower counts at the start of each round."""
        self.show_as(settings)

    def show_as(self, settings: HiddenCodeSettings) -> None:
        self._settings, self._faded, self._counted = settings, self._past[0], 1

    def next_round(self) -> Floats | None:
        """The counts for a new round, or None where they are hidden."""
        settings, past = self._settings, self._past
        past.append(self.followers.copy())
        match settings.popularity:
            case "shown":
                return past[-1]
            case "capped":
                return np.minimum(self.followers, settings.cap)
            case "competence":
                return self.solves.copy()
            case "decayed":
                # A follow counts 1 in the round after it was made, and halves from there.
                for before, after in pairwise(past[self._counted - 1 :]):
                    self._faded = self._faded * 0.5 ** (1 / settings.half_life) + after - before
                self._counted = len(past)
                return np.asarray(self._faded.round(1))
            case "delayed":
                return past[max(0, len(past) - 1 - settings.delay)]
        return None
