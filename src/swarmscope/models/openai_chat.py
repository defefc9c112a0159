"""OpenAI's chat completions, and the servers that speak them."""

import os
from typing import Any

from msgspec.structs import replace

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
        sdk = self._sdk()
        headers = {}
        if self.provider != "openai":
            # The SDK adds OpenAI's account headers from the environment, whatever the address.
            custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
            names = [line.partition(":")[0].strip() for line in custom]
            headers = dict.fromkeys([*names, "OpenAI-Organization", "OpenAI-Project"], sdk.Omit())
            headers = {k: v for k, v in headers.items() if k.lower() != "authorization"}
            headers["Authorization"] = f"Bearer {key}"
        return sdk.OpenAI(api_key=key, default_headers=headers, **common)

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


class OpenRouter(OpenAI):
    provider, default_url, length_field = "openrouter", "https://openrouter.ai/api/v1", "max_tokens"
    states_cost = has_many_hosts = True

    def body(self, prompt: Prompt) -> dict[str, Any]:
        body = super().body(prompt)
        if effort := body.pop("reasoning_effort", None):
            body["reasoning"] = {"effort": effort}
        pin = {"order": [self.options.provider], "allow_fallbacks": False}
        return body | {
            "provider": {"require_parameters": True} | (pin if self.options.provider else {})
        }

    def _read(self, body: dict[str, Any]) -> Reply:
        cost = (body.get("usage") or {}).get("cost")
        more = {"served_by": body.get("provider"), "cost_usd": cost, "billed": cost is not None}
        return replace(super()._read(body), **more)


class Ollama(OpenAI):
    provider, default_url, length_field = "ollama", "http://localhost:11434/v1", "max_tokens"

    def warning(self, prompt: Prompt, reply: Reply) -> str | None:
        # No tokenizer averages eight characters a token on prompts like ours.
        if reply.usage and 8 * reply.usage.input_tokens < len(prompt.system) + len(prompt.user):
            return (
                f"{self.model} reported far fewer prompt tokens than were sent, so Ollama probably "
                "truncated prompts. Raise OLLAMA_CONTEXT_LENGTH, and run again in a new folder."
            )
        return None

    def _address(self) -> str:
        if self.options.base_url or not (host := os.environ.get("OLLAMA_HOST")):
            url = super()._address()
        else:
            url = host if "://" in host else f"http://{host}" + ("" if ":" in host else ":11434")
        return url.rstrip("/").removesuffix("/v1") + "/v1"
