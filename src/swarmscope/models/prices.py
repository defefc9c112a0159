"""What tokens cost."""

import math
import time
from collections.abc import Sequence
from functools import lru_cache
from operator import mul

from msgspec.structs import astuple

from swarmscope.models.endpoint import Endpoint
from swarmscope.models.messages import Usage

# Chat templates and structured output add tokens of their own to a prompt.
_TEMPLATE_TOKENS = 512
_HOST_MARGIN = 4


def cost_of(endpoint: Endpoint, usage: Usage) -> float | None:
    """Dollars at the user's price, or else at the list price. None where neither is known."""
    if price := endpoint.options.price:
        return (usage.input_tokens * price[0] + usage.output_tokens * price[1]) / 1e6
    model, minute = (endpoint.provider, endpoint.name), int(time.time() // 60)
    counts = astuple(usage)
    rates = _rates(model, usage.input_tokens.bit_length(), minute)
    if rates is None or sum(counts[2:]) > counts[0] or min(counts) < 0:
        return _listed(model, counts)
    cost = rates[0] + sum(map(mul, rates[1:], counts))
    return None if math.isnan(cost) else round(cost, 12)


def _listed(model: tuple[str, str], counts: Sequence[int]) -> float | None:
    import genai_prices

    try:
        tokens = genai_prices.Usage(**dict(zip(Usage.__struct_fields__, counts, strict=True)))
        return float(genai_prices.calc_price(tokens, model[1], provider_id=model[0]).total_price)
    except (LookupError, ValueError):
        return None


@lru_cache(maxsize=1024)
def _rates(model: tuple[str, str], bits: int, minute: int) -> tuple[float, ...] | None:
    """A fee and a rate for each count, for prompts whose length has this many bits. They are NaN
    for an unlisted model, and there are none where a tier begins among those lengths.

    The price list takes longer than all the rest of a call, and some prices change by the hour.
    """
    low, high = 1 << bits >> 1, (1 << bits) - 1
    if (base := _listed(model, (low, 0, 0, 0))) is None:
        return (math.nan,) * 5 if low else None
    steps = [(high, 0, 0, 0), (low, high, 0, 0), (low, 0, low, 0), (low, 0, 0, low)]
    costs = [_listed(model, counts) for counts in steps]
    if low < 2 or None in costs:
        return None
    rates = [
        ((c or 0) - base) / n for c, n in zip(costs, (high - low, high, low, low), strict=True)
    ]
    fee = base - rates[0] * low
    for check in ((low + 1, 7, 1, 1), (high, high, low // 2, low // 2)):
        if not math.isclose(fee + sum(map(mul, rates, check)), _listed(model, check) or 0):
            return None
    return fee, *rates


def worst_usage(endpoint: Endpoint, request: bytes) -> Usage:
    """The most that a call can use: a token for each byte sent, and all of `max_tokens`."""
    return Usage(
        input_tokens=len(request) + _TEMPLATE_TOKENS, output_tokens=endpoint.options.max_tokens
    )


def worst_cost(endpoint: Endpoint, usage: Usage) -> float | None:
    """OpenRouter's hosts charge different prices, so one that is not pinned gets a margin."""
    options, cost = endpoint.options, cost_of(endpoint, usage)
    roaming = endpoint.provider == "openrouter" and not (options.provider or options.price)
    return cost and cost * (_HOST_MARGIN if roaming else 1)
