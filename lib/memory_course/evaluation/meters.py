"""Counting tokens during a replay: those of the prompts, and those of a strategy's own calls."""

from itertools import compress, count
from operator import attrgetter, is_not
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.outputs import LLMResult

from memory_course.evaluation.caching import reusable_prefix
from memory_course.text.tokens import count_tokens


class PromptMeter:
    """Measures each prompt of a conversation, and what it shares with the one before.

    A full buffer sends the same objects again on every turn. Counting them afresh would take
    minutes on a long chat, so only what follows the first different object is looked at.
    """

    def __init__(self) -> None:
        self._messages: list[BaseMessage] = []
        self._contents: list[object] = []  # as they were sent: a strategy may replace one later
        self._totals = [0]  # the tokens of the first n messages

    def measure(self, prompt: list[BaseMessage]) -> tuple[int, int]:
        """The tokens of `prompt`, and of its reusable prefix."""
        contents: list[object] = list(map(attrgetter("content"), prompt))
        same = min(_alike(prompt, self._messages), _alike(contents, self._contents))
        before = [
            message if message.content is was else message.model_copy(update={"content": was})
            for message, was in zip(self._messages[same:], self._contents[same:], strict=True)
        ]
        reusable = self._totals[same] + reusable_prefix(before, prompt[same:])
        del self._totals[same + 1 :]
        for message in prompt[same:]:
            self._totals.append(self._totals[-1] + count_tokens(message))
        self._messages, self._contents = prompt, contents
        return self._totals[-1], reusable


class CallMeter(BaseCallbackHandler):
    """A callback that counts a model's calls, and estimates what it read and wrote."""

    def __init__(self) -> None:
        self.calls = self.read = self.written = 0

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **kwargs: Any
    ) -> None:
        self.calls += len(messages)
        self.read += sum(map(count_tokens, messages))

    def on_llm_end(self, response: LLMResult, **kwargs: Any) -> None:
        self.written += sum(count_tokens(replies[0].text) for replies in response.generations)


def _alike(first: list[Any], second: list[Any]) -> int:
    """How many leading items are the very same objects."""
    return next(compress(count(), map(is_not, first, second)), min(len(first), len(second)))
