"""The number that the roster shows beside each name."""

from collections import deque

import numpy as np

from swarmscope.stats.arrays import Floats
from swarmscope.worlds.hidden_code.settings import HiddenCodeSettings


class Scoreboard:
    """`followers` and `solves` are `[run, agent]`, and the game adds to them."""

    def __init__(self, settings: HiddenCodeSettings, runs: int, agents: int) -> None:
        self._settings = settings
        self.followers, self.solves = np.zeros((runs, agents)), np.zeros((runs, agents))
        self._faded, self._counted = self.followers.copy(), self.followers.copy()
        self._past: deque[Floats] = deque()

    def next_round(self) -> Floats | None:
        """The counts for a new round, or None where they are hidden."""
        settings = self._settings
        match settings.popularity:
            case "shown":
                return self.followers.copy()
            case "capped":
                return np.minimum(self.followers, settings.cap)
            case "competence":
                return self.solves.copy()
            case "decayed":
                # A follow counts 1 in the round after it was made, and halves from there.
                self._faded = (
                    self._faded * 0.5 ** (1 / settings.half_life) + self.followers - self._counted
                )
                self._counted = self.followers.copy()
                return np.asarray(self._faded.round(1))
            case "delayed":
                self._past.append(self.followers.copy())
                return (
                    self._past.popleft() if len(self._past) > settings.delay else 0 * self.followers
                )
        return None
