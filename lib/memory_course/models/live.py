"""Building the live model that a setting names."""

from typing import Any
from urllib.parse import urlsplit

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel

from memory_course.models.failures import Explainer, ModelSetupError, without_secrets
from memory_course.models.settings import MODEL, setting, source

KEY = "OPENAI_API_KEY"
ADDRESS = "OPENAI_BASE_URL"
OLD_ADDRESS = "OPENAI_API_BASE"  # LangChain honours it, so ignoring it would send prompts astray


def live_model(choice: str) -> BaseChatModel:
    """Build the `provider:model` that the setting called `choice` holds. This makes no request."""
    from langchain.chat_models import init_chat_model

    provider, _, model = (part.strip() for part in setting(choice).partition(":"))
    if not provider or not model or without_secrets(model) == "[key]":
        # The value is not echoed: it may be a key pasted on the wrong line.
        raise _refusal(f"{_located(choice)} must look like openai:<model>.")
    provider = provider.lower()
    name = f"{provider}:{model}"
    options = _openai_options(name) if provider == "openai" else {}
    explainer = Explainer(
        name=name,
        choice=_located(choice),
        key=_located(KEY) if provider == "openai" else "the provider's key",
        address=ADDRESS if provider == "openai" else "the provider's address",
    )
    try:
        built: BaseChatModel = init_chat_model(
            model,
            model_provider=provider,
            callbacks=[_StillChosen(MODEL, choice, ADDRESS), explainer],
            metadata={"chosen_by": _located(choice)},
            **options,
        )
        return built
    except Exception as error:  # each provider's package has errors of its own
        cause = " ".join(str(error).split()).rstrip(".")
        if provider == "ollama" and isinstance(error, AttributeError):  # LangChain's stale fallback
            cause = "Its package is missing. Install it with `pip install langchain-ollama`"
        if "pip install" in cause:
            cause += " (with uv: `uv pip install`)"
    raise _refusal(f"{_located(choice)} is {name}, which cannot start: {cause}.")


def _openai_options(name: str) -> dict[str, Any]:
    address, key = setting(ADDRESS) or setting(OLD_ADDRESS), setting(KEY)
    if not (key or address):
        raise _refusal(f"{name} needs a key. Set {_located(KEY)}.")
    if not (key.isascii() and key.isprintable()):
        raise _refusal(f"{_located(KEY)} has a character that no key has. Paste it again.")
    if address and urlsplit(address).scheme not in ("http", "https"):
        raise _refusal(f"{_located(ADDRESS)} must look like http://localhost:11434/v1.")
    return {
        "base_url": address or "https://api.openai.com/v1",
        "api_key": key or "unused",  # a local server needs no key, but the client insists on one
        "stream_usage": True,
        "timeout": 300,  # seconds: a local model on a laptop is slow
    }


class _StillChosen(BaseCallbackHandler):
    """Stops a call once the settings have changed: `model` outlives an edit to `.env`."""

    raise_error = True

    def __init__(self, *names: str) -> None:
        self.built_with = {name: setting(name) for name in names}

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        for name, value in self.built_with.items():
            if setting(name) != value:
                raise ModelSetupError(
                    f"{name} has changed since this model was made, so nothing was sent. "
                    "Run the notebook again from its first cell, or restart the program."
                )


def _located(name: str) -> str:
    return f"{name} in {source(name)}"


def _refusal(reason: str) -> ModelSetupError:
    return ModelSetupError(f"{without_secrets(reason)} To work offline, remove {MODEL}.")
