"""Checks that the commands share."""

from numbers import Integral

from swarmscope.errors import InputError


def whole_numbers(least: int, most: int, **arguments: object) -> None:
    for name, value in arguments.items():
        if value is not None and not (isinstance(value, Integral) and least <= int(value) <= most):
            flag = f"--{name.replace('_', '-')}"
            raise InputError(
                f"{flag} must be a whole number from {least} to {most:,}, not {value!r}."
            )
