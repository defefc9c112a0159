"""Whether a provider's error is retried, pauses the study, or is a mistake in its setup."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from swarmscope.errors import InputError, Paused

_OUT_OF_CREDIT = re.compile(
    r"insufficient_quota|billing_(error|hard_limit|not_active)|credit balance|"
    r"spend(ing)?[ _]limit|usage[ _]limit|key limit",
    re.IGNORECASE,
)
_TOO_LONG = re.compile(r"context[ _](size|length|window)|prompt is too long", re.IGNORECASE)
_NO_SUCH_MODEL = re.compile(
    r"model_not_found|not a valid model|(invalid|unknown) model|"
    r"model\b.{0,120}\b(not found|does not exist)",
    re.IGNORECASE,
)


class Temporary(Exception):
    """A failure that may pass. `unanswered` means that the call may have been done and billed."""

    def __init__(
        self,
        message: str,
        *,
        retry_after: float | None = None,
        unanswered: bool = False,
        unreachable: bool = False,
    ) -> None:
        super().__init__(message)
        self.retry_after, self.unanswered, self.unreachable = retry_after, unanswered, unreachable


def classify(
    status: int, body: Any, headers: Mapping[str, str], where: str, key_variable: str
) -> Exception:
    """The exception for an error response: Temporary, Paused or InputError."""
    error = body.get("error", body) if isinstance(body, dict) else body
    said = error.get("message", error) if isinstance(error, dict) else error
    message = f"{where} answered {status}: {' '.join(str(said).split())[:400].rstrip('.')}."
    everything, wait = str(body), _retry_after(headers)
    if status == 402 and wait is not None:
        return Temporary(message, retry_after=wait)
    if status == 402 or (status < 500 and _OUT_OF_CREDIT.search(everything)):
        return Paused(f"{message} Add credit, or raise the account's limit.")
    if status == 401 or (status == 403 and not re.search("moderation|flagged", everything)):
        return InputError(f"{message} Check the key in {key_variable}, and run again.")
    if status in (408, 409, 425, 429) or status >= 500:
        return Temporary(message, retry_after=wait)
    if _TOO_LONG.search(everything):
        return Paused(f"{message} The prompt does not fit: give the server a larger context.")
    if status in (404, 405) or status < 400 or _NO_SUCH_MODEL.search(everything):
        return InputError(f"{message} Check the model's name and --base-url.")
    return Paused(message)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, from a header in milliseconds, in seconds or as a date."""
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0.0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
