"""OpenAI's chat completions, and the servers that speak them."""

from typing import Any

from swarmscope.models.endpoint import Endpoint
from swarmscope.models.messages import Prompt, Reply, Usage


class OpenAI(Endpoint):
    provider, default_url, path = "openai", "https://api.openai.com/v1", "/chat/completions"
    length_field = "max_completion_tokens"

    def body(self, prompt: Prompt) -> dict[str, Any]:
        messages = [("system", prompt.system), ("user", prompt.user)]
        schema = {"name": "action", "strict": True, "schema": prompt.schema}
        body = {
            "model": self.name,
            "messages": [{"role": role, "content": text} for role, text in messages if text],
            "response_format": {"type": "json_schema", "json_schema": schema},
            self.length_field: self.options.max_tokens,
            "temperature": self.options.temperature,
            "reasoning_effort": self.options.reasoning_effort,
        }
        return {field: value for field, value in body.items() if value is not None}

    def _sdk(self) -> Any:
        import openai

        return openai

    def _connect(self, key: str, **common: Any) -> Any:
        return self._sdk().OpenAI(api_key=key, **common)

    def _error_within(self, body: dict[str, Any]) -> Any:
        choice = (body.get("choices") or [{}])[0]
        failed = choice.get("finish_reason") == "error"
        return body.get("error") or choice.get("error") or (failed and "the generation failed")

    def _read(self, body: dict[str, Any]) -> Reply:
        choice, used = body["choices"][0], body.get("usage") or {}
        content, refusal = choice["message"].get("content"), choice["message"].get("refusal")
        if isinstance(content, list):
            content = "".join(part.get("text", "") for part in content)
        usage = None
        if used.get("prompt_tokens") and used.get("completion_tokens") is not None:
            details = used.get("prompt_tokens_details") or {}
            usage = Usage(
                input_tokens=used["prompt_tokens"],
                output_tokens=used["completion_tokens"],
                cache_read_tokens=details.get("cached_tokens") or 0,
                cache_write_tokens=details.get("cache_write_tokens") or 0,
            )
        return Reply(
            text=refusal or content or "",
            finish="refusal" if refusal else choice.get("finish_reason") or "stop",
            usage=usage,
            served_by=body.get("model"),
        )
