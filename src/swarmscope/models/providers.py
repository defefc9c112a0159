"""From a name such as `openai/gpt-4o-mini` to its endpoint."""

from swarmscope.errors import InputError, suggest
from swarmscope.models.anthropic_messages import Anthropic
from swarmscope.models.endpoint import Endpoint
from swarmscope.models.openai_chat import Ollama, OpenAI, OpenRouter
from swarmscope.models.options import ModelOptions

PROVIDERS: dict[str, type[Endpoint]] = {
    kind.provider: kind for kind in (OpenAI, Anthropic, OpenRouter, Ollama)
}


def endpoint_for(model: str, options: ModelOptions) -> Endpoint:
    provider, _, name = model.partition("/")
    if not name:
        raise InputError(f"the model '{model}' must be PROVIDER/NAME, such as openai/{model}.")
    if provider not in PROVIDERS:
        raise InputError(
            f"the model '{model}' has the unknown provider '{provider}'. "
            f"{suggest(provider, PROVIDERS)} For an OpenAI-compatible server, "
            "use openai/NAME with --base-url."
        )
    if options.provider and not PROVIDERS[provider].has_many_hosts:
        raise InputError(f"'provider' pins a host at OpenRouter, and does not apply to {model}.")
    return PROVIDERS[provider](model, options)
