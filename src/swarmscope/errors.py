"""The failures that users meet. Each has one message and one exit code."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input or usage (exit 2). The message names the cause and the likely fix."""


class Paused(Exception):
    """The study cannot go on now, and can be resumed (exit 3)."""


class Diverged(Exception):
    """A rebuilt request differs from the one in the journal (exit 1)."""


class IllegalAction(Exception):
    """An action that the rules forbid. It is logged as a violation, and has no effect."""


def suggest(word: object, known: Iterable[str]) -> str:
    """A sentence that offers the known word nearest to a mistyped one, or else all of them."""
    choices = list(dict.fromkeys(known))
    if close := get_close_matches(str(word).lower(), choices, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(choices)}." if choices else "There is none to choose from."
