"""Fitting a conversation into a token budget without breaking it."""

from collections.abc import Callable, Iterable

from langchain_core.messages import BaseMessage, MessageLikeRepresentation, convert_to_messages

from memory_course.text.tokens import count_tokens
from memory_course.text.turns import role_of, unpaired


def trim_history(
    messages: Iterable[MessageLikeRepresentation],
    max_tokens: int,
    *,
    token_counter: Callable[[list[BaseMessage]], int] = count_tokens,
) -> list[BaseMessage]:
    """Return the system messages, the current turn, and as many whole recent turns as fit.

    The result is a new list in the original order, and its conversation starts on a user message.
    An earlier tool call that never got its result is left out, as is a result with no call.

    Raises `ValueError` if the instructions and the current turn alone are over `max_tokens`, or if
    the current turn has an unpaired tool call: no usable prompt exists in either case.
    """
    if isinstance(messages, str | BaseMessage):
        raise TypeError("trim_history takes a list of messages, not a single one.")
    history = convert_to_messages(messages)
    roles = [role_of(message) for message in history]
    starts = [i for i, role in enumerate(roles) if role == "user"] or [len(history)]
    broken = unpaired(history)
    if max(broken, default=-1) >= starts[-1]:
        raise ValueError(
            "The current turn has a tool call with no result, or a result with no call."
        )

    def talk(start: int, end: int) -> list[BaseMessage]:
        return [history[i] for i in range(start, end) if roles[i] != "system" and i not in broken]

    first = starts.pop()
    instructions = [m for m, role in zip(history, roles, strict=True) if role == "system"]
    used = token_counter(instructions + talk(first, len(history)))
    if used > max_tokens:
        raise ValueError(
            f"The instructions and the current turn need {used:,} tokens, but the budget is "
            f"{max_tokens:,}. Raise the budget or shorten the message."
        )
    for start in reversed(starts):
        used += token_counter(talk(start, first))
        if used > max_tokens:
            break
        first = start
    return [m for m in history[:first] if role_of(m) == "system"] + [
        history[i] for i in range(first, len(history)) if i not in broken
    ]
