"""Texts as hashes of their runs of four words, called shingles.

Case, punctuation, spacing and escapes are ignored, so a text is still found after a framework has
wrapped it or saved it as JSON. A paraphrase is not found.
"""

import html
import re

import numpy as np
import polars as pl

from swarmscope.stats.arrays import Ints, Keys, Ragged
from swarmscope.stats.kernels import compiled_after

WIDTH = 4
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
"""Scripts that put no spaces between words. Each character counts as a word."""
_LETTER = rf"[\p{{L}}\p{{N}}\p{{M}}--[{_UNSPACED}]]"
_CODED = r"\\+u[0-9a-fA-F]{4}|&(?:#x?[0-9a-fA-F]{1,6}|[a-zA-Z]{2,8});"
_BETWEEN_WORDS, _IN_A_WORD, _A_WORD = range(3)
_WORD_MIXER, _SHINGLE_MIXER = np.uint64(0x5851F42D4C957F2D), np.uint64(0x2545F4914F6CDD1D)
_EMPTY, _SHIFT = np.uint64(0), np.uint64(29)
_TEXTS_AT_ONCE = 2_000


def words_of(texts: pl.Series) -> pl.Series:
    """A list of lower-case words for each text."""
    return _plain(texts).str.extract_all(f"[{_UNSPACED}]|{_LETTER}+")


def hashed_words(texts: pl.Series) -> Ragged:
    """A hash of each of the words that `words_of` gives, made without a string for each."""
    found, counts = [np.empty(0, np.int64)], np.zeros(len(texts), np.int64)
    for first in range(0, len(texts), _TEXTS_AT_ONCE):
        some = _plain(texts[first : first + _TEXTS_AT_ONCE]) + " "
        letters = np.frombuffer(some.str.join().item().encode("utf-32-le"), np.uint32)
        hashes, stops = np.empty(len(letters), np.uint64), some.str.len_chars().cum_sum().to_numpy()
        words = _hash_words(letters, _kinds(letters), stops, hashes, counts[first:])
        found.append(hashes[:words].astype(np.int64))
    return Ragged.of(np.concatenate(found), counts)


def shingles_of(words: Ragged, texts: Ragged | None = None, seams: bool = False) -> Ragged:
    """Each text's shingles, in order. A text of one to three words has one shingle.

    `words` are from `hashed_words`. Each of `texts` lists the pieces among those that it is joined
    from. With `seams`, the shingles that a piece of four words or more has by itself are left out.
    """
    if texts is None:
        texts = Ragged(np.arange(len(words.start) - 1), np.arange(len(words.start)))
    first, stop = words.start[texts.values], words.start[texts.values + 1]
    lengths = Ragged(stop - first, texts.start).totals()
    inner = Ragged(np.maximum(stop - first - WIDTH + 1, 0), texts.start).totals()
    sizes = np.maximum(lengths - WIDTH + 1, lengths > 0) - inner * seams
    shingles = Ragged.of(np.empty(sizes.sum(), np.int64), sizes)
    unsigned = words.values.view(np.uint64), shingles.values.view(np.uint64)
    _hash_shingles(first, stop, texts.start, seams, *unsigned)
    return shingles


def _plain(texts: pl.Series) -> pl.Series:
    coded = texts.str.contains(_CODED).arg_true()
    if len(coded):
        decoded = [re.sub(_CODED, _decoded, text) for text in texts.gather(coded)]
        texts = texts.clone().scatter(coded, decoded)
    return texts.str.replace_all(r"\\+[nrt]", " ").str.to_lowercase()


def _decoded(code: re.Match[str]) -> str:
    if code[0].startswith("&"):
        return html.unescape(code[0])
    return chr(int(code[0][-4:], 16)).encode(errors="replace").decode()


def _kinds(letters: Ints) -> Ints:
    """By code point, what each of these characters is to a word."""
    codes = np.union1d(np.arange(128), letters[letters >= 128])
    characters = pl.Series([*map(chr, codes.tolist())])
    kinds = np.full(codes[-1] + 1, _BETWEEN_WORDS, np.int8)
    for kind, pattern in ((_IN_A_WORD, _LETTER), (_A_WORD, f"[{_UNSPACED}]")):
        kinds[codes[characters.str.contains(pattern).to_numpy()]] = kind
    return kinds


@compiled_after(600_000, lambda letters, *_: len(letters))
def _hash_words(letters: Ints, kinds: Ints, stops: Ints, hashes: Keys, counts: Ints) -> int:
    """Text k ends at `stops[k]`, with a space. Gives the number of words in all."""
    words, first = 0, 0
    for text in range(len(stops)):
        before, word, is_open = words, _EMPTY, False
        for letter in letters[first : stops[text]]:
            kind = kinds[letter]
            if is_open and kind != _IN_A_WORD:
                hashes[words], words, word = word ^ word >> _SHIFT, words + 1, _EMPTY
            if kind == _A_WORD:
                hashes[words], words = letter * _WORD_MIXER, words + 1
            elif kind == _IN_A_WORD:
                word = (word ^ letter) * _WORD_MIXER
            is_open = kind == _IN_A_WORD
        counts[text], first = words - before, stops[text]
    return words


@compiled_after(300_000, lambda *arguments: len(arguments[-1]))
def _hash_shingles(
    first: Ints, stop: Ints, start: Ints, seams: bool, words: Keys, shingles: Keys
) -> None:
    """Text k has the pieces `start[k]:start[k + 1]`, and piece p the words `first[p]:stop[p]`."""
    found = 0
    for text in range(len(start) - 1):
        # The hashes of the last word, and of the last two, three and four.
        one = two = three = four = _EMPTY
        length = 0
        for piece in range(start[text], start[text + 1]):
            at = first[piece]
            while at < stop[piece]:
                is_left_out = seams and at - first[piece] >= WIDTH - 1
                at = max(at, stop[piece] - WIDTH + 1) if is_left_out else at
                word, at, length = words[at], at + 1, length + 1
                four, three = (three + word) * _SHINGLE_MIXER, (two + word) * _SHINGLE_MIXER
                two, one = (one + word) * _SHINGLE_MIXER, word * _SHINGLE_MIXER
                if length >= WIDTH and not is_left_out:
                    shingles[found], found = four, found + 1
        if 0 < length < WIDTH:
            shingles[found], found = four, found + 1
