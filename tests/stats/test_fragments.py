from collections import Counter
from itertools import product

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from swarmscope.stats.arrays import Ragged
from swarmscope.stats.words.fragments import fragments_of, in_enough_texts
from swarmscope.stats.words.shingles import hashed_words, shingles_of, words_of

PIECES = st.lists(st.lists(st.sampled_from("ab"), max_size=9), min_size=1, max_size=5)
TEXTS = st.lists(
    st.tuples(st.integers(0, 1), st.lists(st.integers(0, 4), min_size=1, max_size=4)), min_size=1
)


def plain_shingles(words):
    return [tuple(words[at : at + 4]) for at in range(max(len(words) - 3, bool(words)))]


def hashed(texts):
    return hashed_words(pl.Series([" ".join(words) for words in texts], dtype=pl.String))


@given(st.lists(st.text("aZé9 _.\\n&amp;中ก\u0301😀İ", max_size=30)))
def test_words_have_equal_hashes_exactly_when_they_are_equal(texts):
    spelled, found = (read(pl.Series(texts, dtype=pl.String)) for read in (words_of, hashed_words))
    assert found.sizes.tolist() == spelled.list.len().to_list()
    words = [word for own in spelled for word in own]
    assert len({*zip(words, found.values, strict=True)}) == len({*words}) == len({*found.values})


@given(PIECES, TEXTS)
def test_texts_share_as_many_shingles_by_their_fragments_as_by_a_plain_count(pieces, texts):
    texts = [(run, [at % len(pieces) for at in own]) for run, own in sorted(texts)]
    texts.append((2, [len(pieces)]))
    pieces = [*pieces, "abab"]
    plain = [Counter(plain_shingles([w for at in own for w in pieces[at]])) for _, own in texts]
    joined = Ragged.of(np.concatenate([own for _, own in texts]), [len(own) for _, own in texts])
    run, common = np.array([run for run, _ in texts]), shingles_of(hashed(["abab"])).values
    found = fragments_of(hashed(pieces), joined, run, common)
    ours = [Counter(own) for own in found.of_text.to_lists()]
    for one, other in product(range(len(texts)), repeat=2):
        if run[one] == run[other]:
            shared = [*ours[one].keys() & ours[other].keys()]
            assert found.size[shared].sum() == len(plain[one].keys() & plain[other].keys())
    for own, expected in zip(ours, plain, strict=True):
        assert sum(found.size[one] * times for one, times in own.items()) == expected.total()
        assert sum(found.size[one] for one in own if found.common[one]) == ((*"abab",) in expected)


@given(st.lists(st.tuples(st.integers(0, 1), st.text("ab", min_size=1, max_size=8)), min_size=1))
def test_shingles_in_enough_texts_are_those_of_a_plain_count(texts):
    runs, words = zip(*sorted(texts), strict=True)
    plain, least = [plain_shingles(own) for own in words], np.array([2, 3])
    holders = Counter((run, one) for run, own in zip(runs, plain, strict=True) for one in {*own})
    expected = [
        holders[run, one] >= least[run] for run, own in zip(runs, plain, strict=True) for one in own
    ]
    assert in_enough_texts(shingles_of(hashed(words)), np.array(runs), least).tolist() == expected
