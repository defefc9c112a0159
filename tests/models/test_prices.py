import genai_prices
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmscope.models.messages import Usage
from swarmscope.models.options import ModelOptions
from swarmscope.models.prices import cost_of
from swarmscope.models.providers import endpoint_for

LENGTHS = st.integers(0, 5000) | st.integers(190_000, 280_000)


@pytest.mark.parametrize("model", ["openai/gpt-4o-mini", "anthropic/claude-sonnet-4-5"])
@settings(max_examples=150)
@given(LENGTHS, st.integers(0, 9000), st.floats(0, 0.5), st.floats(0, 0.5))
def test_a_cost_is_the_price_lists_on_both_sides_of_a_tier(model, read, written, cached, stored):
    counts = {"input_tokens": read, "output_tokens": written}
    counts |= {"cache_read_tokens": int(cached * read), "cache_write_tokens": int(stored * read)}
    provider, _, name = model.partition("/")
    listed = genai_prices.calc_price(genai_prices.Usage(**counts), name, provider_id=provider)
    cost = cost_of(endpoint_for(model, ModelOptions()), Usage(**counts))
    assert cost == pytest.approx(float(listed.total_price), rel=1e-9, abs=1e-12)
