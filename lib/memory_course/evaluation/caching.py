"""How much of a prompt a provider's cache could reuse."""

from collections.abc import Sequence

from langchain_core.messages import AIMessage, BaseMessage

from memory_course.text.tokens import count_tokens
from memory_course.text.turns import role_of


def reusable_prefix(previous: Sequence[BaseMessage], prompt: Sequence[BaseMessage]) -> int:
    """The estimated tokens of the leading whole messages that two prompts share.

    A cache matches from the start, so nothing counts after the first difference. Messages match
    on role, name, content and tool calls; ids are ignored. A provider's own minimum length and
    expiry are not applied, and a message that differs anywhere counts for nothing.
    """
    tokens = 0
    for old, new in zip(previous, prompt, strict=False):
        if _as_read(old) != _as_read(new):
            break
        tokens += count_tokens(new)
    return tokens


def _as_read(message: BaseMessage) -> tuple[object, ...]:
    calls = message.tool_calls if isinstance(message, AIMessage) else []
    return role_of(message), message.name, message.content, [(c["name"], c["args"]) for c in calls]
