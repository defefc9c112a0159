import random
import re
import string
import time

import polars as pl
import pytest

from swarmscope.io.secrets import SIGN_OF_A_SECRET, mask_secrets, mask_url, masked

MARK = r"\[secret-[0-9a-f]{8}\]"
BASE62, HEX = string.ascii_letters + string.digits, "0123456789abcdef"
SHAPES = [
    ("sk" + "-", BASE62, 48),
    ("sk" + "-", HEX, 32),
    ("sk" + "-proj-", BASE62 + "_-", 120),
    ("sk" + "-ant-api03-", BASE62 + "_-", 95),
    ("sk" + "-or-v1-", HEX, 64),
    ("AI" + "za", BASE62 + "_-", 35),
    ("gh" + "p_", BASE62, 36),
    ("github" + "_pat_", BASE62 + "_", 82),
    ("hf" + "_", string.ascii_letters, 34),
    ("gsk" + "_", BASE62, 52),
    ("AK" + "IA", string.ascii_uppercase + "234567", 16),
    ("xox" + "b-", string.digits + "-" + BASE62, 50),
    ("ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxIn0.", BASE62 + "_-", 43),
]
ORDINARY = [
    "task-3f9a8b7c6d5e4f3a2b1c9d8e",
    "risk-assessment-of-2024-Q3-final",
    "sk-learn-compatible-estimators",
    "hf_hub_download_with_retries",
    "the bearer of responsibilities",
    "Bearer authentication-scheme",
    "Basic internationalization2",
    "api_key=settings.OPENAI_API_KEY",
    "api_key: YOUR_API_KEY_GOES_HERE",
    "550e8400-e29b-41d4-a716-446655440000",
    "4bf92f3577b34da6a3ce929d0e0e4736",
    "call_Ab3dEf6hIj9kLm2nOp5qRs8t",
    "ASIAN markets",
    "http://127.0.0.1:8080/v1",
    "http://[::1]:8080/v1",
    "ssh://git@github.com/org/repo.git",
    "https://me.openai.azure.com/openai/deployments/gpt-4o?api-version=2024-02-15-preview",
    "https://host/models/meta-llama/Meta-Llama-3.1-405B-Instruct-FP8/v1",
    "https://host/v1beta/models/gemini-2.5-flash-preview-05-20:generateContent",
    "https://host/Qwen3-235B-A22B-Instruct-2507/v1",
    "https://en.wikipedia.org/wiki/List_of_2020_Summer_Olympics_medal_winners",
    "https://github.com/org/repo/commit/" + "3f9a8b7c6d" * 4,
    "https://forum.example/post/550e8400-e29b-41d4-a716-446655440000",
    "https://cdn.example/Ab3dEf6hIj9kLm2nOp5qRs8t.jpg?trace_id=4bf92f3577b34da6a3ce929d0e0e4736",
]


def drawn(rng, letters, length):
    return "".join(rng.choices(letters, k=length))


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_words_ids_and_addresses_stay(text):
    assert mask_secrets(text) == text
    assert "://" not in text or mask_url(text) == text


def test_a_key_is_masked_wherever_it_stands_and_nothing_else_changes():
    rng, texts = random.Random(1), []
    for _ in range(2000):
        prefix, letters, length = rng.choice(SHAPES)
        key = prefix + drawn(rng, letters, length)
        opening = rng.choice(
            ["", "KEY=", '"', "(", "\n", "\\n", "%20", "键", "\x1b[31m", "Bearer "]
        )
        before = f"{rng.choice(ORDINARY)} {opening}"
        after = f"{rng.choice(['', '.', ',', '`', ')', '键'])} {rng.choice(ORDINARY)}"
        texts.append(before + key + after)
        hidden = mask_secrets(texts[-1])
        assert hidden == before + mask_secrets(key) + after
        assert re.fullmatch(MARK, mask_secrets(key)) and mask_secrets(hidden) == hidden
    assert pl.Series(texts).str.contains(SIGN_OF_A_SECRET).all()


@pytest.mark.parametrize(
    "form",
    [
        "Authorization: Bearer {}",
        "authorization: Basic {}",
        '{{"api-key": "{}"}}',
        '{{\\"apiKey\\":\\"{}\\"}}',
        "AZURE_OPENAI_API_KEY={}",
        "aws_secret_access_key = {}",
        *("Access-Key: {}", "access_token={}", "authToken: {}", "SECRET={}", "secret-key: {}"),
        "https://proxy.example/{}/v1",
        "https://proxy.example/v1/{}",
        "could not reach 'http://127.0.0.1:9/t/{}/v1/chat/completions'.",
        "https://proxy.example/v1?code={}&x=1",
        "https://{}@proxy.example/v1",
    ],
)
def test_a_key_of_no_known_shape_is_masked_after_a_label_or_in_an_address(form):
    rng = random.Random(2)
    for letters, length in [(BASE62, 24), (HEX, 32), (BASE62 + "_-", 43)] * 50:
        key = drawn(rng, letters, length - 1) + "7"
        hidden = mask_secrets(form.format(key))
        assert re.sub(MARK, "X", hidden) == form.format("X")
        assert mask_secrets(hidden) == hidden


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://me:p@ss@host:8/v1", "https://me:[secret]@host:8/v1"),
        ("https://host/v1?key=short&x=1", "https://host/v1?key=[secret]&x=1"),
        ("host:8/550e8400-e29b-41d4-a716-446655440000/v1", "host:8/X/v1"),
        ("", ""),
    ],
)
def test_an_address_loses_its_password_and_its_keys(url, expected):
    assert re.sub(MARK, "X", mask_url(url)) == expected
    assert mask_url(mask_url(url)) == mask_url(url)


def test_different_keys_stay_different_in_a_json_value():
    one, other = ("sk" + "-" + digit * 30 for digit in "12")
    hidden = masked({one: [other, 1.5, None], other: (one,)})
    first, second = hidden
    assert hidden == {first: [second, 1.5, None], second: [first]} and re.fullmatch(MARK, first)


@pytest.mark.parametrize("piece", ["sk-", "a://", "a:", "-eyJ", "Bearer ", "?key", "aB", "@"])
def test_time_follows_the_length_of_the_text(piece):
    start = time.process_time()
    mask_secrets("x://" + piece * 50_000)
    assert time.process_time() - start < 2
