"""List prices of models, from the installed `genai-prices` package."""

import time
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

_KINDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def list_price(model: str, provider: str | None = None, **tokens: int) -> float | None:
    """The dollars that one call costs at list price, or None if the list cannot price it.

    `tokens` are counts such as `input_tokens=200`. Without a `provider`, the model's name decides.
    """
    return _price(model, provider, int(time.time() // 60), **tokens)


def list_prices(model: str, calls: "NDArray[Any]") -> "NDArray[Any]":
    """`list_price` for many calls, with NaN for None. A row of `calls` has the input and output
    tokens, and then those of the input that were read from the cache and written to it.

    The list takes a quarter of a millisecond for a call. So it is asked only for the rates of each
    tier, which is a range of input sizes in which a price is linear in the tokens.
    """
    import numpy as np

    prices = np.full(len(calls), np.nan)
    if (entry := _entry(model, None)) is None:
        return prices
    tiers = (getattr(price, "tiers", ()) for price in vars(entry.model_price).values())
    tier = np.searchsorted(sorted({one.start for own in tiers for one in own}), calls[:, 0])
    is_possible = calls[:, 2] + calls[:, 3] <= calls[:, 0]
    prices[~is_possible] = _each(model, calls[~is_possible])
    for index in np.unique(tier[is_possible]):
        own = calls[rows := is_possible & (tier == index)]
        least, most = int(own[:, 0].min()), int(own[:, 0].max())
        base, steps = np.array([most, 0, 0, 0]), np.array([least - most, 10**6, most, most])
        # Each of the other calls differs from the first in one count alone.
        asked = np.vstack([base, base + np.diag(steps)])
        first, *others = np.array(_each(model, asked), np.float64)
        rates = (others - first) / np.where(steps, steps, 1)
        prices[rows] = (first + (own - base) @ rates).round(12)
    return prices


def _each(model: str, calls: "NDArray[Any]") -> list[float | None]:
    return [
        list_price(model, None, **dict(zip(_KINDS, one, strict=True))) for one in calls.tolist()
    ]


def context_window(model: str, provider: str | None = None) -> int | None:
    """The most tokens that a model can read and write in one call, if the list says."""
    entry = _entry(model, provider)
    window: int | None = entry and entry.model.context_window
    return window


@lru_cache(maxsize=4096)
def _price(model: str, provider: str | None, minute: int, **tokens: int) -> float | None:
    """Remembered for that `minute` only, since some prices change with the time of day."""
    import genai_prices

    if (entry := _entry(model, provider)) is None:
        return None
    try:
        usage = genai_prices.Usage(**tokens)
        return float(entry.model.calc_price(usage, entry.provider).total_price)
    except ValueError:
        # A server can report impossible counts, such as more cached tokens than input tokens.
        return None


@cache
def _entry(model: str, provider: str | None) -> Any:
    import genai_prices

    try:
        return genai_prices.calc_price(genai_prices.Usage(), model, provider_id=provider)
    except (LookupError, ValueError):
        return None
