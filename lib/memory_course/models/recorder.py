"""Recording the prompts that reach a chat model."""

from collections.abc import Iterator
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage

from memory_course.text.tokens import count_tokens
from memory_course.text.turns import role_of


class Prompt(list[BaseMessage]):
    """The messages of one model call."""

    @property
    def text(self) -> str:
        """Every message's text, a line each."""
        return "\n".join(message.text for message in self)

    @property
    def roles(self) -> list[str]:
        """Each message's role: `system`, `user`, `assistant` or `tool`."""
        return [role_of(message) for message in self]

    @property
    def tokens(self) -> int:
        """The estimated size."""
        return count_tokens(self)


class PromptRecorder(BaseCallbackHandler):
    """A LangChain callback that keeps a copy of every prompt, oldest first."""

    run_inline = True  # under asyncio too, record in the order of the calls

    def __init__(self) -> None:
        self.prompts: list[Prompt] = []

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], **kwargs: Any
    ) -> None:
        for prompt in messages:
            # Copies, so that a later edit to the history cannot rewrite what was sent.
            self.prompts.append(Prompt(m.model_copy(deep=not _is_plain(m)) for m in prompt))

    @property
    def last(self) -> Prompt:
        """The newest prompt."""
        if not self.prompts:
            raise LookupError("Nothing has been sent to this model since it was recorded.")
        return self.prompts[-1]

    def __iter__(self) -> Iterator[Prompt]:
        return iter(self.prompts)


def record(model: BaseChatModel) -> PromptRecorder:
    """Start recording `model`, however it is called: alone, in a chain or in an agent."""
    recorder = PromptRecorder()
    if isinstance(model.callbacks, BaseCallbackManager):
        model.callbacks.add_handler(recorder)
    else:
        model.callbacks = [*(model.callbacks or []), recorder]
    return recorder


def _is_plain(message: BaseMessage) -> bool:
    return isinstance(message.content, str) and not getattr(message, "tool_calls", None)
