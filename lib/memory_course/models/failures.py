"""Errors from a live model that name the cause and the mend, and never show a key."""

import os
import re
from typing import Any

from langchain_core import exceptions as errors
from langchain_core.callbacks import BaseCallbackHandler

_MENDS: dict[type[Exception], str] = {
    errors.ModelAuthenticationError: "The key for {name} was rejected. Mend {key}.",
    errors.ModelPermissionDeniedError: "Your key may not use {name}. Check {key} and {choice}.",
    errors.ModelNotFoundError: "The server has no model {name}. Check {choice} and {address}.",
    errors.ModelRateLimitError: "{name} is rate-limited or out of credit. Wait, or check billing.",
    errors.ModelTimeoutError: "{name} did not answer in time. Check the server, then try again.",
    errors.ModelConnectionError: "Cannot reach the server for {name}. "
    "Check that it is running, then your network and {address}.",
    errors.ContextOverflowError: "The prompt is too long for {name}. Trim it. {said}",
    Exception: "The call to {name} failed. Check {choice} and {address}. {said}",
}


class ModelSetupError(RuntimeError):
    """The settings name a live model that cannot be used."""


class Explainer(BaseCallbackHandler):
    """Rewords a failed call's error in place, so that its type still tells callers what to do.

    The arguments are how a message refers to the model, and to the settings that chose it, hold its
    key and give its address.
    """

    run_inline = True

    def __init__(self, *, name: str, choice: str, key: str, address: str) -> None:
        self.words = {"name": name, "choice": choice, "key": key, "address": address}

    def on_llm_error(self, error: BaseException, **kwargs: Any) -> None:
        if not isinstance(error, Exception):  # an interrupt, or a stream that was abandoned
            return
        if getattr(error, "code", None) == "context_length_exceeded":
            # langchain-openai looks for this code in the message, where openai no longer puts it.
            from langchain_openai.chat_models.base import OpenAIContextOverflowError

            error.__class__ = OpenAIContextOverflowError
        mend = next(text for kind, text in _MENDS.items() if isinstance(error, kind))
        message = mend.format(said=without_secrets(str(error))[:400], **self.words)
        error.args = (message,)
        vars(error).update(message=message, body=None)
        # Servers echo the key in the original error, and the client's frames bury the message.
        error.__cause__ = error.__context__ = error.__traceback__ = None


def without_secrets(text: str) -> str:
    """`text` with `[key]` for each key in the environment, and for anything shaped like one."""
    for name, value in os.environ.items():
        if name.endswith(("_KEY", "_TOKEN")) and len(value.strip()) >= 8:
            text = text.replace(value.strip(), "[key]")
    return re.sub(r"\bsk-[\w*.-]{6,}", "[key]", text)
