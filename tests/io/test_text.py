"""Text reads the same however it was saved, and wherever a block or the file ends."""

import codecs
import gzip
import io
import random
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmscope import InputError
from swarmscope.io.faults import Faults
from swarmscope.io.files import read_text
from swarmscope.io.streams import text_lines
from swarmscope.io.text import decode

MARKS = {
    "utf-8": b"",
    "utf-8-sig": b"",
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "cp1252": b"",
}
WESTERN = ["Zoë", "José", "Ångström", "Müller", "Œuvre", "ß", "é", "€5", "“ÀÉÎÕÜ”", "naïve–ish"]
EASTERN = ["李", "山田太郎", "김민준", "Иван", "مريم", "🙂", "𠮷", "\u2028"]
PLAIN = ["a", "12", ",", " ", "\t", "\n", "\r\n", "\r", "{}[]<>|~^$#", "\x1b[31m", "\x0c", "+/v8"]


def saved(text, encoding):
    return MARKS[encoding] + text.encode(encoding)


def lines_of(data):
    Path("file").write_bytes(data)
    return list(text_lines(Path("file"), Faults()))


def assert_reads_as(data, text):
    assert lines_of(data) == io.StringIO(text, newline="").readlines()
    assert read_text(Path("file")) == text.replace("\r\n", "\n").replace("\r", "\n")


@st.composite
def texts(draw):
    encoding = draw(st.sampled_from(list(MARKS)))
    words = PLAIN + WESTERN + (EASTERN if encoding != "cp1252" else [])
    return " ".join(draw(st.lists(st.sampled_from(words), max_size=30))), encoding


@settings(max_examples=300)
@given(texts(), st.booleans())
def test_any_text_reads_back(case, packed):
    data = saved(*case)
    assert_reads_as(gzip.compress(data) if packed else data, case[0])


@settings(max_examples=300)
@given(texts(), st.integers(4, 40))
def test_a_block_may_end_anywhere(case, size):
    data = saved(*case)
    blocks = (data[at : at + size] for at in range(0, len(data), size))
    assert "".join(decode(blocks, "file")) == case[0]


@pytest.mark.parametrize("encoding", MARKS)
@pytest.mark.parametrize(
    "text",
    [
        "",
        "a",
        "é",
        "éa",
        "Zoë",
        "Zoë,b\n",
        "ÀÉÎÕÜàéîõü" * 9,
        "\x1b\x07$%^&*{}|~é" * 99,
        "# coding: cp1252\nZoë",
        "a,b\n" * 300_000 + "Zoë,b\n",
    ],
    ids=range(10),
)
def test_short_messy_and_long_files(text, encoding):
    assert_reads_as(saved(text, encoding), text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("last", ["é", "李", "𠮷"])
def test_a_cut_in_the_last_character_spoils_nothing_before_it(encoding, last):
    text = "Zoë,山田\nJosé,"
    whole = saved(text + last, encoding)
    for size in range(len(saved(text, encoding)), len(whole)):
        # A stored archive has a header of 15 bytes, and then the bytes themselves.
        for data in (gzip.compress(whole, 0)[: 15 + size], whole[:size]):
            assert "".join(lines_of(data)).startswith(text)
        assert read_text(Path("file")).startswith(text)


def test_a_cut_archive_is_refused_where_no_warning_can_be_given():
    Path("file").write_bytes(gzip.compress(b"runs = 100", 0)[:-9])
    with pytest.raises(InputError, match="file: cannot be read"):
        read_text(Path("file"))


@pytest.mark.parametrize(
    "data",
    [random.Random(1).randbytes(999), b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "a,b".encode("utf-32")],
    ids=["random", "png", "utf-32"],
)
def test_a_binary_file_is_refused(audit, data):
    Path("file").write_bytes(data)
    for read in (read_text, audit):
        with pytest.raises(InputError, match=r"file: .*[Ss]ave it as UTF-8"):
            read(Path("file"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "cp1252"])
def test_a_large_file_streams(encoding):
    Path("file").write_bytes(saved(("Zoë," + "b" * 995 + "\n") * 40_000, encoding))
    tracemalloc.start()
    try:
        assert sum(line.startswith("Zoë,") for line in text_lines(Path("file"), Faults())) == 40_000
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()
