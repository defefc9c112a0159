"""Warnings about what a reader dropped or repaired."""

from collections import Counter, defaultdict

_PLACES_NAMED = 3


class Faults:
    """One warning for each kind of fault, with how often it occurred and the first few places."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._places: dict[str, list[str]] = defaultdict(list)

    def add(self, what: str, file: object, line: int | None = None, times: int = 1) -> None:
        self._counts[what] += times
        if len(self._places[what]) < _PLACES_NAMED:
            self._places[what].append(f"{file}, line {line}" if line else str(file))

    def merge(self, other: "Faults") -> None:
        self._counts += other._counts
        for what, places in other._places.items():
            self._places[what] = (self._places[what] + places)[:_PLACES_NAMED]

    def warnings(self) -> list[str]:
        return [
            f"{what} ({count:,}): {'; '.join(self._places[what])}"
            + (" and elsewhere." if count > len(self._places[what]) else ".")
            for what, count in self._counts.items()
        ]
