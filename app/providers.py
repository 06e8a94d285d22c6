"""The model providers that ttyl knows, and which one a run uses."""

import os
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ttyl.config import Config, remembered
from ttyl.errors import TtylError

CLAUDE_CODE = "claude-code"


class Provider(NamedTuple):
    label: str
    api: Literal["anthropic", "responses", "chat", "gemini"]
    default_url: str
    url_variable: str
    key_variables: tuple[str, ...] = ()
    default_model: str = ""


_OPENAI = ("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",))
PROVIDERS = {
    "anthropic": Provider(
        "Anthropic",
        "anthropic",
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY",),
        "claude-sonnet-5-6",
    ),
    "openai": Provider("OpenAI", "responses", *_OPENAI, "gpt-6.2-sol"),
    "gemini": Provider(
        "Gemini",
        "gemini",
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "gemini-3.8-flash",
    ),
    "openrouter": Provider(
        "OpenRouter",
        "chat",
        "https://openrouter.ai/api/v1",
        "OPENROUTER_BASE_URL",
        ("OPENROUTER_API_KEY",),
        "anthropic/claude-sonnet-5.6",
    ),
    "ollama": Provider("Ollama (local)", "chat", "http://127.0.0.1:11434", "OLLAMA_HOST"),
    "llama.cpp": Provider("llama.cpp (local)", "chat", "http://127.0.0.1:8080", "LLAMA_BASE_URL"),
    "openai-chat": Provider("Any Chat Completions server", "chat", *_OPENAI),
}
KEY_VARIABLES = frozenset(
    {
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        *(name for provider in PROVIDERS.values() for name in provider.key_variables),
    }
)


class NoModelError(TtylError):
    pass


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    url: str
    key: str = field(repr=False)

    @property
    def model(self) -> str:
        return f"{self.provider}:{self.name}"


def is_claude_code(model: str | None) -> bool:
    return (model or "").partition(":")[0] == CLAUDE_CODE


def chosen_model(config: Config) -> str | None:
    """The configured model or, failing that, the usual one of the first provider with a key."""
    defaults = (f"{name}:{p.default_model}" for name, p in PROVIDERS.items() if p.default_model and _own_key(name))
    return config.model or next(defaults, None)


def endpoint(model: str | None, base_url: str | None = None) -> Endpoint:
    if not model:
        raise NoModelError(
            "No model is set up. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY or OPENROUTER_API_KEY, "
            "or name a local model, as in --model ollama:qwen3."
        )
    provider_name, _, name = model.partition(":")
    provider = PROVIDERS.get(provider_name)
    if not provider or not (name := name or provider.default_model):
        raise TtylError(f"A model is PROVIDER:NAME or {CLAUDE_CODE}, not {model!r}. Providers: {', '.join(PROVIDERS)}.")
    url = _api_url(provider_name, base_url or os.environ.get(provider.url_variable) or provider.default_url)
    key = _own_key(provider_name)
    if not key and provider.key_variables and url.startswith(provider.default_url):
        raise NoModelError(f"{model} needs a key. Set {provider.key_variables[0]}.")
    if not (key.isascii() and key.isprintable()):
        raise TtylError(f"The key for {provider_name} holds characters that no key has. Copy it again.")
    return Endpoint(provider_name, name, url, key)


def model_keys() -> list[str]:
    return [*remembered("keys").values(), *(os.environ[name].strip() for name in KEY_VARIABLES & os.environ.keys())]


def _own_key(provider: str) -> str:
    keys = (os.environ.get(name) for name in PROVIDERS[provider].key_variables)
    return str(next(filter(None, keys), None) or remembered("keys").get(provider, "")).strip()


def _api_url(provider: str, url: str) -> str:
    """The address up to its version, which the providers' own variables differ on including."""
    url = url.strip().rstrip("/")
    if "://" not in url:  # as OLLAMA_HOST is usually written
        url = f"http://{url}" + (":11434" if provider == "ollama" and ":" not in url else "")
    version = "/v1beta" if provider == "gemini" else "/v1"
    is_bare_host = url.count("/") == 2
    if (is_bare_host and provider not in ("openai", "openai-chat")) or provider == "anthropic":
        return url.removesuffix(version) + version
    return url
