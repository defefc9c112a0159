"""How a study names a model and sets it up."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator, model_validator
from pydantic.types import NonNegativeFloat

CONNECTION_OPTIONS = frozenset(
    {"base_url", "api_key_env", "price", "timeout", "on_refusal", "on_unreadable"}
)
"""Options that change no request, so a study can be resumed with other values of them."""
_LENGTH_FIELDS = ("max_tokens", "max_completion_tokens")


class ModelOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: int = Field(1024, ge=1)
    reasoning_effort: str | None = None
    response_format: Literal["json_schema", "json_object", "text"] = "json_schema"
    extra_body: dict[str, JsonValue] = {}
    provider: str | None = None
    base_url: str | None = None
    api_key_env: str | None = Field(None, pattern=r"^[A-Z][A-Z0-9_]*$")
    price: tuple[NonNegativeFloat, NonNegativeFloat] | None = None
    timeout: float = Field(600, gt=0)
    on_refusal: Literal["continue", "pause"] = "continue"
    on_unreadable: Literal["continue", "pause"] = "pause"

    @property
    def most_output_tokens(self) -> int:
        """What one call may write, where `extra_body` can ask for more than `max_tokens`."""
        if not self.extra_body:
            return self.max_tokens
        asked = {key: n for key, n in self.extra_body.items() if isinstance(n, int)}
        longest = max(self.max_tokens, *(asked.get(field, 0) for field in _LENGTH_FIELDS))
        return longest * max(asked.get("n", 1), 1)

    @field_validator("extra_body")
    @classmethod
    def _leaves_the_call_readable(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if ours := [key for key in ("model", "messages", "stream") if body.get(key)]:
            raise ValueError(f"cannot set '{ours[0]}', which swarmscope must control")
        return body

    @field_validator("base_url")
    @classmethod
    def _is_a_bare_address(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.username or parts.password or parts.query:
                raise ValueError("must hold no credentials or query; put the key in a variable")
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("must look like http://127.0.0.1:8080/v1")
        return url

    @model_validator(mode="after")
    def _no_temperature_with_reasoning(self) -> "ModelOptions":
        if self.temperature is not None and self.reasoning_effort not in (None, "none"):
            raise ValueError("models take no 'temperature' while reasoning is on; remove one")
        return self
