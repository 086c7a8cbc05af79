"""The door: what comes in is checked and redacted here, before anything is stored or sent."""

import re
from collections.abc import Iterable

from langchain_core.messages import (
    BaseMessage,
    HumanMessage,
    MessageLikeRepresentation,
    convert_to_messages,
    messages_from_dict,
)

from memory_course.memory.redaction import redact, redact_message

MAX_MESSAGE_CHARS = 100_000


def checked_text(text: str) -> HumanMessage:
    """A user's new message."""
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}.")
    _check_size(text, "The message")
    return HumanMessage(redact(text))


def checked_messages(given: Iterable[MessageLikeRepresentation]) -> list[BaseMessage]:
    """A conversation to import: message objects, OpenAI-style dicts or `messages_to_dict`'s."""
    if isinstance(given, str | dict | BaseMessage):
        raise TypeError("import_messages takes a list of messages, not a single one.")
    checked = []
    for position, item in enumerate(given):
        try:
            message = _as_message(item)
        except (ValueError, KeyError, TypeError, NotImplementedError) as error:
            cause = f"{type(error).__name__}: {redact(str(error))[:200]}"
            raise ValueError(f"messages[{position}] is not a message ({cause})") from None
        if message.type != "tool":
            _check_size(message.text, f"messages[{position}]")
        checked.append(redact_message(message))
    return checked


def encodable(text: str) -> str:
    """`text` as a provider can be sent it. Half an emoji can be stored, but is not valid UTF-8."""
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def _as_message(item: MessageLikeRepresentation) -> BaseMessage:
    if isinstance(item, dict) and "data" in item:
        item = messages_from_dict([item])[0]
    elif isinstance(item, dict) and item.get("tool_calls"):
        item = {"content": "", **item}
    [message] = convert_to_messages([item])
    if message.type == "remove":
        raise ValueError("a RemoveMessage is an instruction to a checkpointer")
    return message


def _check_size(text: str, which: str) -> None:
    if len(text) > MAX_MESSAGE_CHARS:
        raise ValueError(
            f"{which} has {len(text):,} characters; the limit is {MAX_MESSAGE_CHARS:,}. "
            "Nothing was stored."
        )
