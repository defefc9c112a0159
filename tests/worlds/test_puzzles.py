"""Puzzles are checked from their words alone, by brute force."""

import operator
import re
from itertools import combinations

import numpy as np
import pytest

from swarmscope.worlds.hidden_code.puzzles import PLACES, verified_puzzle
from tests.engine.playing import play_log

CODES = np.arange(10**6)
DIGIT = {str(place): (CODES // 10 ** (6 - place) % 10).astype(np.int8) for place in range(1, 7)}
READINGS = {
    r"Digit (\d) is (\d) more than digit (\d)": lambda a, k, b: DIGIT[a] == DIGIT[b] + int(k),
    r"Digit (\d) equals digit (\d)": lambda a, b: DIGIT[a] == DIGIT[b],
    r"Digits (\d) and (\d) have (\d+) as their sum": lambda a, b, k: DIGIT[a] + DIGIT[b] == int(k),
    r"Digit (\d) is (odd|even)": lambda a, word: DIGIT[a] % 2 == (word == "odd"),
    r"Digit (\d) is greater than digit (\d)": lambda a, b: DIGIT[a] > DIGIT[b],
    r"Digit (\d) is from (\d) to (\d)": lambda a, x, y: (DIGIT[a] >= int(x)) & (DIGIT[a] <= int(y)),
}


def masks(clues):
    """For every code, the set of clues that it satisfies."""
    matches = (
        (read, re.fullmatch(pattern, clue)) for clue in clues for pattern, read in READINGS.items()
    )
    truths = [read(*match.groups()) for read, match in matches if match]
    return sum(
        map(operator.lshift, (truth.astype(np.int32) for truth in truths), range(len(clues)))
    )


@pytest.mark.parametrize(("number", "min_clues"), [(0, 8), (1, 8), (2, 3), (3, 10)])
def test_all_clues_fix_the_code_and_no_small_set_does(number, min_clues):
    puzzle = verified_puzzle(5, number, min_clues)
    code, clues = puzzle.moved(PLACES[100 * number + 7])
    satisfied = masks(clues)
    assert len(set(clues)) == 20 and CODES[satisfied == 2**20 - 1].tolist() == [code]
    rivals = np.unique(np.delete(satisfied, code))
    small = np.array(
        [sum(1 << bit for bit in some) for some in combinations(range(20), min_clues - 1)]
    )
    for rival in sorted(rivals.tolist(), key=int.bit_count, reverse=True):
        if not len(small := small[small & ~rival != 0]):
            break
    assert not len(small)
    rng = np.random.default_rng(0)
    for some in (rng.integers(2**20, size=300) | rng.integers(2**20, size=300)).tolist():
        assert bool(puzzle.fixes[some >> 6] >> (some & 63) & 1) == (rivals & some != some).all()


@pytest.mark.parametrize(("agents", "held"), [(20, {1}), (45, {1}), (6, {3, 4})])
def test_every_epoch_deals_all_the_clues_of_a_new_code(agents, held):
    facts = play_log("hidden_code", agents=agents, epochs=2).with_text("facts")
    codes = facts.filter(facts["agent"].is_null())["value"].to_list()
    assert len(set(codes)) == 2
    for code, dealt in zip(codes, facts.drop_nulls("agent").partition_by("epoch"), strict=True):
        assert CODES[masks(dealt["content"].unique()) == 2**20 - 1].tolist() == [code]
        assert (
            dealt["agent"].n_unique() == agents
            and set(dealt["agent"].value_counts()["count"]) == held
        )
