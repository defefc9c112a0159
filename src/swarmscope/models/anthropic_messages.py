"""Anthropic's Messages API."""

from typing import Any

from swarmscope.models.endpoint import Endpoint
from swarmscope.models.messages import Prompt, Reply, Schema, Usage, map_schema

_BOUNDS = {"minLength", "maxLength", "minItems", "maxItems", "minimum", "maximum", "multipleOf"}
_BOUNDS |= {"exclusiveMinimum", "exclusiveMaximum"}


class Anthropic(Endpoint):
    provider, default_url, path = "anthropic", "https://api.anthropic.com", "/v1/messages"

    def body(self, prompt: Prompt) -> dict[str, Any]:
        schema = map_schema(prompt.stable_schema or prompt.schema, _without_bounds)
        output: dict[str, Any] = {"format": {"type": "json_schema", "schema": schema}}
        if self.options.reasoning_effort not in (None, "none"):
            output["effort"] = self.options.reasoning_effort
        body = {
            "model": self.name,
            "max_tokens": self.options.max_tokens,
            "system": prompt.system or None,
            "messages": [{"role": "user", "content": prompt.user}],
            "output_config": output,
            "temperature": self.options.temperature,
        }
        return {field: value for field, value in body.items() if value is not None}

    def _sdk(self) -> Any:
        import anthropic

        return anthropic

    def _connect(self, key: str, **common: Any) -> Any:
        return self._sdk().Anthropic(api_key=key, **common)

    def _address(self) -> str:
        return super()._address().rstrip("/").removesuffix("/v1")

    def _read(self, body: dict[str, Any]) -> Reply:
        used, stop = body.get("usage") or {}, body.get("stop_reason")
        read = used.get("cache_read_input_tokens") or 0
        written = used.get("cache_creation_input_tokens") or 0
        usage = None
        if used.get("input_tokens") is not None and used.get("output_tokens") is not None:
            usage = Usage(
                input_tokens=used["input_tokens"] + read + written,
                output_tokens=used["output_tokens"],
                cache_read_tokens=read,
                cache_write_tokens=written,
            )
        return Reply(
            text="".join(block["text"] for block in body["content"] if block["type"] == "text"),
            finish={"max_tokens": "length", "refusal": "refusal"}.get(str(stop), "stop"),
            usage=usage,
            served_by=body.get("model"),
        )


def _without_bounds(schema: Schema) -> Schema:
    return {key: value for key, value in schema.items() if key not in _BOUNDS}
