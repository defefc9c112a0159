"""What the order of a roster, and a lead in followers, do to agents' choices."""

import numpy as np

from swarmscope.analysis.run_arrays import RunArrays, Values
from swarmscope.stats.arrays import Keys, known_mean
from swarmscope.topics.rosters.choices import FOLLOW, MESSAGE, Picks, Rosters

ACTIONS = {"message": MESSAGE, "follow": FOLLOW}
_SLOTS_DRAWN = 100
_FITTED_TURNS, _LEAST_FITTED_RUNS = 60_000, 5


def presentation(part: RunArrays) -> Values:
    """Primacy and leader shares, each beside chance; and samples for the choice model.

    That model is fitted on a cell's first runs: 60,000 turns' worth, and at least five.
    """
    rosters, key = Rosters(part), part.keys("primacy")
    types = part.of_agents("type")

    def measure(row: int) -> Values:
        run = part.runs[row]
        fitted = run["replicate"] < max(
            _LEAST_FITTED_RUNS, _FITTED_TURNS // (run["agents"] * run["rounds"])
        )
        picks = rosters.picks(row, fitted)
        if picks is None or not len(picks.kind):
            return {}
        values = _primacy(picks, part.draws, key[row : row + 1])
        for action, kind in ACTIONS.items():
            own, name = picks.kind == kind, f"leader_{action}_share"
            values[name] = float(known_mean(picks.to_leader[own]))
            values[f"{name}_null"] = known_mean(picks.leader_chance[None, own])
        if fitted:
            of_agent = types[row].to_numpy()
            values["choices"] = {
                (name, action): picks.choices(own)
                for name in np.unique(of_agent)
                for action, kind in ACTIONS.items()
                if (own := (picks.kind == kind) & (of_agent == name)[picks.agent]).any()
            }
        return values

    return part.each(measure)


def _primacy(picks: Picks, draws: int, key: Keys) -> Values:
    first = picks.round == 0
    if not first.any():
        return {}
    kind, slot, shown = picks.kind[first], picks.slot[first], picks.shown[first]
    early, chance = slot < 2, np.minimum(2 / shown, 1)
    # An agent's messages are draws without replacement, and its follow is a draw of its own.
    _, one, group, count = np.unique(
        2 * picks.agent[first] + kind, return_index=True, return_inverse=True, return_counts=True
    )
    size, writes = shown[one], kind[one] == MESSAGE
    only_chance = np.select(
        [count == 1, count == 2], [chance[one], 2 / np.maximum(size * (size - 1), 2)]
    )
    slots = np.arange(min(shown.max(), _SLOTS_DRAWN))
    values = {
        "primacy_share": early.mean(),
        "primacy_share_null": chance.mean(keepdims=True),
        "primacy_share_excess": early.mean() - chance.mean(),
        "primacy_follow_share": float(known_mean(1.0 * early[kind == FOLLOW])),
        "primacy_follow_share_null": known_mean(chance[None, kind == FOLLOW]),
        "primacy_only_share": float(known_mean(1.0 * (np.bincount(group, early) == count)[writes])),
        "primacy_only_share_null": known_mean(only_chance[None, writes]),
        "roster_curve": np.bincount(slot, minlength=len(slots))[slots] / len(slot),
        "roster_chance": ((slots[:, None] < shown) / shown).mean(axis=1),
    }
    if draws:
        rng, top = np.random.default_rng(key), np.minimum(size, 2)
        hits = [
            rng.hypergeometric(top, size - top, count, (min(100, draws - done), len(size)))
            for done in range(0, draws, 100)
        ]
        values["primacy_share_draws"] = np.concatenate([h.sum(axis=1) for h in hits]) / len(slot)
    return values
