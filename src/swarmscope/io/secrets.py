"""Masking API keys in what is shown or shared. A key is known by its shape or by its label."""

import re
from hashlib import sha256
from typing import Any

# A key starts a word, though an escape such as \n, %20 or a colour code may come just before it.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=[\[;][0-9]m)|(?<=[0-9]{2}m))"
_STARTS = (
    *("sk-", "sk_live_", "sk_test_", "rk_live_", "rk_test_", "gsk_", "xai-", "pplx-", "nvapi-"),
    *("r8_", "hf_", "lsv2_", "tvly-", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
    *("glpat-", "xapp-", "AIza", "ya29."),
)
_PREFIXES = "|".join([*map(re.escape, _STARTS), "xox[a-z]-"])
_LABELS = r"(?i:bearer|api[_-]?key|access[_-]?(?:key|token)|auth[_-]?token|secret(?:[_-]?key)?)"
_IN_LABELS = ("bearer", "apikey", "accesskey", "accesstoken", "authtoken", "secret", "basic ")
_SHORTEST_KEY = 16

SIGN_OF_A_SECRET = rf"://|{_PREFIXES}|A[KS]IA|eyJ|{_LABELS}|Basic "
"""Every text that would be masked matches this, in Python and in Polars."""

_PREFIXED = re.compile(rf"{_START}(?:{_PREFIXES})(?P<rest>[\w-]{{16,}})", re.ASCII)
_AWS_OR_JWT = re.compile(
    rf"{_START}(?:A[KS]IA[A-Z0-9]{{16}}\b|(?<![_-])eyJ[\w-]{{8,}}\.eyJ[\w-]{{8,}}\.[\w-]*)",
    re.ASCII,
)
_LABELLED = re.compile(
    rf"""(?P<label>(?i:bearer) +|(?i:authorization)[\\"': =]+Basic |"""
    rf"""{_LABELS}[\\"']* ?[:=] ?[\\"']*)(?P<key>[\w.~+/-]{{15,}}[\w+/-]=*)""",
    re.ASCII,
)
_URL = re.compile(r"""://(?<=[A-Za-z0-9]://)[^\s"'<>\\`]+""")
_PASSWORD = re.compile(r"^((?:[^/]*://)?[^/:@]*:)[^/?#]+(?=@)")
_HOST = re.compile(r"((?:[^/]*://)?)([^/?#]*@|)([^/?#]*)(.*)", re.DOTALL)
_PARAMETER = re.compile(
    r"([?&](?:[\w-]{0,20}[_-])?(?:key|apikey|token|secret|password|sig|signature)=)([\w.~%+/=-]+)",
    re.ASCII | re.IGNORECASE,
)
# An id looks as random as a key, so only its place tells: /post/ID, ?trace_id=ID, or ID.png.
_SEGMENT = re.compile(
    r"(?P<id>(?:/(?:commit|blob|tree|resolve|post|comment|trace|run|thread)s?/|id=)[\w-]+"
    r"|[\w-]{16,}+\.[a-z]{2,4}\b)|[\w-]{16,}",
    re.ASCII,
)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]{0,15}|[A-Za-z][a-z]{0,14}(?:[A-Z][a-z]{2,14}){0,4}|v?[0-9]{1,4}")
_SWITCH = re.compile(r"[a-z](?=[A-Z0-9])|[A-Z](?=[0-9])|[0-9](?=[A-Za-z])")


def mask_secrets(text: str) -> str:
    """The text with a mark such as `[secret-1f3a9c2e]` in place of each key, also inside URLs.

    The digits are from the key's hash, so two agents that are named by their keys stay apart.
    A key with neither a known prefix nor a label, such as "Bearer" or "api_key=", is not found.
    """
    text = _mask_keys(text) if len(text) >= _SHORTEST_KEY else text
    return _URL.sub(lambda url: _mask_parts(url[0]), text) if "://" in text else text


def mask_url(url: str) -> str:
    """The address without its password, and without any part of its path or query that looks
    random. It need not have a scheme."""
    return _mask_parts(_mask_keys(url))


def masked(value: Any) -> Any:
    """A JSON value with every text in it masked, the keys of objects too."""
    if isinstance(value, dict):
        return {masked(key): masked(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [masked(item) for item in value]
    return mask_secrets(value) if isinstance(value, str) else value


def _mask_keys(text: str) -> str:
    """Looking for a plain word is a hundred times quicker than trying a pattern."""
    if _has_any(text, ("AKIA", "ASIA", "eyJ")):
        text = _AWS_OR_JWT.sub(lambda key: _mark(key[0]), text)
    if _has_any(text, (*_STARTS, "xox")):
        text = _PREFIXED.sub(lambda key: key[0] if _is_words(key["rest"]) else _mark(key[0]), text)
    if _has_any(text.lower().replace("_", "").replace("-", ""), _IN_LABELS):
        text = _LABELLED.sub(
            lambda m: m[0] if _is_words(m["key"]) else m[1] + _mark(m["key"]), text
        )
    return text


def _has_any(text: str, words: tuple[str, ...]) -> bool:
    return any(map(text.__contains__, words))


def _mask_parts(url: str) -> str:
    def unless_ordinary(part: re.Match[str]) -> str:
        return _mark(part[0]) if not part["id"] and _looks_random(part[0]) else part[0]

    # A password may be short enough to guess from a hash, so its mark has none.
    url = _PARAMETER.sub(r"\1[secret]", _PASSWORD.sub(r"\1[secret]", url))
    parts = _HOST.fullmatch(url)
    assert parts
    scheme, user, host, rest = parts.groups()
    return scheme + _SEGMENT.sub(unless_ordinary, user) + host + _SEGMENT.sub(unless_ordinary, rest)


def _is_words(text: str) -> bool:
    """Such as the end of "sk-learn-compatible-models", or "settings.OPENAI_API_KEY"."""
    return all(map(_WORD.fullmatch, re.split(r"[_./-]+", text)))


def _looks_random(text: str) -> bool:
    """Names such as "Meta-Llama-3-70B-Instruct" have short words, and seldom switch within one
    between letters and digits, or from small letters to capitals."""
    longest = max(re.split("[_-]", text), key=len)
    if len(longest) >= (32 if longest.isalpha() or longest.isdigit() else 20) or _UUID.search(text):
        return True
    return any(map(str.isdigit, text)) and len(_SWITCH.findall(text)) >= 6


def _mark(key: str) -> str:
    return f"[secret-{sha256(key.encode()).hexdigest()[:8]}]"
