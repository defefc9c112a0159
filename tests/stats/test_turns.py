import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmscope.stats.turns.calling import next_movers
from swarmscope.topics.cascades.samples import gather
from tests.engine.playing import play_log


@given(
    st.lists(st.tuples(st.integers(0, 4), st.booleans()), min_size=1, max_size=12),
    st.integers(0, 3),
    st.randoms(use_true_random=False),
)
@pytest.mark.simulation
def test_the_most_called_get_every_second_turn_and_the_longest_waiting_the_rest(agents, taken, rng):
    calls, present = map(np.array, zip(*agents, strict=True))
    queue, turns = rng.sample(range(len(agents)), len(agents)), rng.randint(0, int(present.sum()))
    waiting = [agent for agent in queue if present[agent]]
    earned = sum(turn % 2 for turn in range(taken, taken + turns))
    chosen = sorted((a for a in waiting if calls[a]), key=lambda a: -calls[a])[:earned]
    chosen += [agent for agent in waiting if agent not in chosen][: turns - len(chosen)]

    after, left = np.array(queue), calls.copy()
    assert sorted(next_movers(after, left, present, taken, turns)) == sorted(chosen)
    assert after.tolist() == sorted(queue, key=chosen.__contains__)
    assert left.tolist() == [0 if agent in chosen else own for agent, own in enumerate(calls)]


@pytest.mark.parametrize(
    "settings",
    [
        {"topology": "star"},
        {"topology": "dynamic_reputation"},
        {"topology": "erdos_renyi", "density": 0.15, "dropout": 0.3},
        {"medium": "blackboard", "dropout": 0.3},
        {"turns": "paced", "pass_rate": 0.5},
    ],
    ids=str,
)
@pytest.mark.simulation
def test_the_null_draws_are_distributed_as_the_worlds_own_unbiased_runs(settings):
    log = play_log("claims", 60, **{"turns": "called", "agents": 20, "rounds": 10} | settings)
    runs = gather(log, 20).runs
    real, null = runs["top10_share"].to_numpy(), runs["top10_null"].to_numpy()
    assert real.mean() == pytest.approx(null.mean(), abs=3 * real.std() / np.sqrt(len(real)))
    assert real.std() == pytest.approx(null.std(), rel=0.3)
