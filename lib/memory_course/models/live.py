"""Connecting to a real model, with errors that say what to mend and never show a key."""

import os
import re
from typing import Any

from langchain_core import exceptions as errors
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.language_models import BaseChatModel

from memory_course.models.settings import MODEL

_MENDS: dict[type[Exception], str] = {
    errors.ModelAuthenticationError: "The key for {name} was rejected. Put a valid {key} in .env.",
    errors.ModelPermissionDeniedError: "Your key may not use {name}. Check {key} and {setting}.",
    errors.ModelNotFoundError: "The server has no model {name}. Check {setting}{address}.",
    errors.ModelRateLimitError: "{name} is rate-limited or out of credit. Wait, or check billing.",
    errors.ModelTimeoutError: "{name} did not answer in time. Check the server, then try again.",
    errors.ModelConnectionError: "Cannot reach the server for {name}. "
    "Check that it is running, and check your network{address}.",
}


class ModelSetupError(RuntimeError):
    """The settings name a live model that cannot be used."""


def live_model(name: str, setting: str) -> BaseChatModel:
    """Build the model called `provider:model`. This makes no request."""
    from langchain.chat_models import init_chat_model

    provider, _, model = (part.strip() for part in name.partition(":"))
    provider = provider.lower()
    way_back = f"To work offline, remove {MODEL}."
    if not provider or not model:
        # The value is not echoed: it may be a key pasted on the wrong line.
        raise ModelSetupError(f"{setting} must look like openai:<model>. {way_back}")
    options: dict[str, Any] = {}
    if provider == "openai":
        address = os.environ.get("OPENAI_BASE_URL", "").strip()
        key = os.environ.get("OPENAI_API_KEY", "").strip()
        if not (key or address):
            raise ModelSetupError(f"{name} needs a key. Put OPENAI_API_KEY in .env. {way_back}")
        if not (key.isascii() and key.isprintable()):
            raise ModelSetupError("OPENAI_API_KEY has a character that no key has. Paste it again.")
        # A local server needs no key, but the client insists on one.
        options = {"api_key": key or "unused", "stream_usage": True, "timeout": 120}
        options["base_url"] = address or "https://api.openai.com/v1"
    explainer = _Explainer(name, provider, setting)
    try:
        built: BaseChatModel = init_chat_model(
            model, model_provider=provider, callbacks=[explainer], **options
        )
    except Exception as error:  # each provider's package has errors of its own
        cause = _without_secrets(str(error)).split("\n\n")[0]
        raise ModelSetupError(
            f"{setting} is {name}, which cannot start: {cause} {way_back}"
        ) from None
    return built


class _Explainer(BaseCallbackHandler):
    """Rewords a failed call's error in place, so that its type still tells callers what to do."""

    run_inline = True

    def __init__(self, name: str, provider: str, setting: str) -> None:
        self.details = {
            "name": name,
            "setting": setting,
            "key": f"{provider.upper()}_API_KEY",
            "address": " and OPENAI_BASE_URL" if provider == "openai" else "",
        }

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        if not isinstance(error, Exception):
            return
        mend = next((text for kind, text in _MENDS.items() if isinstance(error, kind)), "")
        message = mend.format(**self.details) or _without_secrets(str(error))
        if not mend and not isinstance(error, errors.ContextOverflowError):
            message += " (from {name}; check {setting}{address})".format(**self.details)
        error.args = (message,)
        vars(error).update(message=message, body=None)
        error.__cause__ = error.__context__ = None  # servers echo the key in the original


def _without_secrets(text: str) -> str:
    for name, value in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN")) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), "[key]")
    return re.sub(r"\bsk-[\w*.-]{6,}", "[key]", text)
