"""Clues about a six-digit code: what each says, and when it holds."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from swarmscope.stats.arrays import Bools, Ints

DIGITS = 6
Kind = Literal["difference", "sum", "parity", "comparison", "range"]


class Clue(NamedTuple):
    """A clue about the digits at `first` and `second` (equal, for a parity or a range)."""

    kind: Kind
    first: int
    second: int
    number: int = 0

    @property
    def text(self) -> str:
        a, b, number = self.first + 1, self.second + 1, self.number
        match self.kind:
            case "difference" if number:
                return f"Digit {a} is {number} more than digit {b}"
            case "difference":
                return f"Digit {min(a, b)} equals digit {max(a, b)}"
            case "sum":
                return f"Digits {min(a, b)} and {max(a, b)} have {number} as their sum"
            case "parity":
                return f"Digit {a} is {'odd' if number else 'even'}"
            case "comparison":
                return f"Digit {a} is greater than digit {b}"
        return f"Digit {a} is from {number} to {number + 4}"

    def holds(self, digits: Sequence[Ints]) -> Bools:
        """Whether the clue holds for each of many codes, given as one array for each digit."""
        a, b = digits[self.first], digits[self.second]
        match self.kind:
            case "difference":
                return np.asarray(a - b == self.number)
            case "sum":
                return np.asarray(a + b == self.number)
            case "parity":
                return np.asarray(a % 2 == self.number)
            case "comparison":
                return a > b
        return (self.number <= a) & (a <= self.number + 4)


def true_clues(code: list[int], rng: np.random.Generator) -> tuple[list[Clue], list[Clue]]:
    """Clues that hold for the code: the exact ones (sums, differences), and the loose ones."""
    exact, loose = [], []
    for a, digit in enumerate(code):
        low = int(rng.integers(max(0, digit - 4), min(digit, 5) + 1))
        loose += [Clue("parity", a, a, digit % 2), Clue("range", a, a, low)]
        for b in range(a):
            more, less = (a, b) if digit > code[b] else (b, a)
            gap = abs(digit - code[b])
            exact += [Clue("sum", a, b, digit + code[b]), Clue("difference", more, less, gap)]
            loose += [Clue("comparison", more, less)] if gap else []
    return exact, loose
