import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks import plain_relay
from swarmscope.stats.text import corpus_of, is_keyword, max_cosines, tokens, workspace

sentences = st.lists(st.sampled_from(["ant", "bee", "cat", "dog", "7"]), max_size=6).map(" ".join)


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_tokens_are_runs_of_letters_and_digits(text):
    assert list(tokens(text)) == re.findall("[a-z0-9]+", text.lower())


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("The Cafe\u0301 was shut", ["café", "shut"]),
        ("Мост закрыт", ["мост", "закрыт"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("大桥关闭", ["大桥", "桥关", "关闭"]),
    ],
)
def test_other_scripts_have_keywords(text, keywords):
    assert [token for token in tokens(text) if is_keyword(token)] == keywords


@given(st.lists(sentences, max_size=5), st.lists(sentences, min_size=1, max_size=4))
def test_cosines_match_the_plain_implementation(earlier, candidates):
    texts = earlier + candidates
    corpus, numbers = corpus_of(texts), np.arange(len(texts))
    ours = max_cosines(
        corpus, numbers[: len(earlier)], numbers[len(earlier) :], 0, workspace(corpus, 9)
    )
    assert ours == pytest.approx(plain_relay.closest(candidates, earlier, texts))
