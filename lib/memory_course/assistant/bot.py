"""The Assistant: an agent, a tiered memory and a database, joined by one method, `_turn`."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any, Self

from langchain.agents import create_agent
from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    BaseMessage,
    HumanMessage,
    MessageLikeRepresentation,
    SystemMessage,
    convert_to_messages,
)
from langchain_core.tools import BaseTool

from memory_course.assistant.background import Background
from memory_course.assistant.middleware import RecallMiddleware, Turn
from memory_course.assistant.storage import Storage, key
from memory_course.assistant.thread import StoredThread
from memory_course.memory.archive import embed
from memory_course.memory.extraction import extract_facts
from memory_course.memory.facts import Extractor, Facts
from memory_course.memory.redaction import redact, redact_message
from memory_course.memory.tiers import TieredMemory
from memory_course.models import get_model, get_summary_model

MAX_MESSAGE_CHARS = 100_000
MAX_STEPS = (
    50  # model calls and rounds of tool calls in one turn, so that a loop cannot run up a bill
)


class Assistant:
    """A chat bot that remembers within a fixed budget, and that many processes can share.

    `memory_tokens` covers facts, summary, retrieved turns and recent turns. The system prompt,
    tool schemas and the current turn come on top. A turn is stored whole or not at all.
    """

    def __init__(
        self,
        url: str = "sqlite:///chat.db",
        *,
        model: BaseChatModel | None = None,
        system_prompt: str = "You are a helpful assistant.",
        memory_tokens: int = 1500,
        tools: Sequence[BaseTool | Callable[..., Any]] = (),
        summary_model: BaseChatModel | None = None,
        embeddings: Embeddings | None = None,
        extract: Extractor = extract_facts,
    ) -> None:
        if not isinstance(memory_tokens, int) or memory_tokens < 0:
            raise ValueError(f"memory_tokens must be a whole number from 0; got {memory_tokens!r}.")
        summary_model = summary_model or model or get_summary_model()
        self._memory = TieredMemory(memory_tokens, summary_model, embeddings)
        self._extract = extract
        self._instructions = [SystemMessage(system_prompt)] if system_prompt else []
        self._agent = create_agent(
            model or get_model(),
            tools,
            system_prompt=system_prompt or None,
            middleware=[RecallMiddleware()],
            context_schema=Turn,
            checkpointer=False,
        ).with_config(recursion_limit=MAX_STEPS)
        self._background = Background()
        name = getattr(embeddings, "model", None) or getattr(embeddings, "model_name", "")
        self._storage = Storage(url, f"{type(embeddings).__name__} {name}")

    def reply(self, user_id: str, thread_id: str, text: str) -> str:
        """Answer `text`. When this returns, the turn is stored."""
        return self._turn(_checked(user_id, thread_id, text), self._agent.invoke)

    async def areply(self, user_id: str, thread_id: str, text: str) -> str:
        """As `reply`, with the model and tools awaited on the caller's event loop."""
        turn = _checked(user_id, thread_id, text)
        return await self._background.run(
            lambda wait: self._turn(turn, lambda **call: wait(self._agent.ainvoke(**call)))
        )

    def stream(self, user_id: str, thread_id: str, text: str) -> Iterator[str]:
        """Yield the reply in pieces. Once begun, the turn is stored even if you stop reading."""
        turn = _checked(user_id, thread_id, text)

        def run(emit: Callable[[str], None], **call: Any) -> Any:
            step: Any
            for mode, step in self._agent.stream(**call, stream_mode=["messages", "values"]):
                if mode == "values":
                    state = step
                elif step[1]["langgraph_node"] == "model" and step[0].text:
                    emit(str(step[0].text))
            return state

        return self._background.stream(
            lambda emit: self._turn(turn, lambda **call: run(emit, **call))
        )

    def preview(self, user_id: str, thread_id: str, text: str) -> list[BaseMessage]:
        """The messages that `reply` would send. This stores nothing and calls no chat model."""
        turn = _checked(user_id, thread_id, text)
        thread = self._storage.read(*_keys(user_id, thread_id))
        memory = self._recall(thread, self._storage.facts(thread.user), turn)
        return [*self._instructions, *memory, *turn.prompt]

    def transcript(self, user_id: str, thread_id: str) -> list[BaseMessage]:
        """Every message of a thread, whatever the model still sees."""
        thread = self._storage.read(*_keys(user_id, thread_id))
        return thread.fetch(range(len(thread)))

    def facts(self, user_id: str) -> dict[str, str]:
        """What is known of a user in all their threads, by subject."""
        return self._storage.facts(key("user_id", user_id)).current

    def import_messages(
        self, user_id: str, thread_id: str, messages: Iterable[MessageLikeRepresentation]
    ) -> None:
        """Add an existing conversation to the end of a thread. This calls no chat model."""
        keys = _keys(user_id, thread_id)
        if isinstance(messages, str | dict | BaseMessage):
            raise TypeError("import_messages takes a list of messages, not a single one.")
        new = convert_to_messages(messages)
        for message in new:
            _check_size(message.text if message.type != "tool" else "")
        new = [redact_message(message) for message in new]
        with self._storage.hold(*keys) as thread:
            self._save(thread, self._storage.facts(thread.user), new, summarise=False)

    def forget(self, user_id: str) -> None:
        """Erase a user's transcripts, summaries, facts and index entries."""
        self._storage.forget(key("user_id", user_id))

    def expire(self, older_than: timedelta) -> int:
        """Erase every thread idle for longer than this, and return how many there were.

        A user's facts go with their last thread.
        """
        if older_than < timedelta(0):
            raise ValueError(f"older_than must not be negative; got {older_than}.")
        return self._storage.expire(time.time() - older_than.total_seconds())

    def close(self) -> None:
        """Wait for streamed turns to be stored, then close the database."""
        self._background.finish()
        self._storage.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _turn(self, turn: Turn, run_agent: Callable[..., Any]) -> str:
        """Lock the thread, recall, run the agent, save. No transaction waits on the model."""
        [question] = turn.prompt
        with self._storage.hold(*_keys(turn.user_id, turn.thread_id)) as thread:
            facts = self._storage.facts(thread.user)
            prompt = [*self._recall(thread, facts, turn), question]
            state = run_agent(
                input={"messages": [question.model_copy()]},
                context=Turn(turn.user_id, turn.thread_id, prompt),
            )
            new = [question, *map(redact_message, state["messages"][1:])]
            self._save(thread, facts, new, summarise=True)
        return str(new[-1].text)

    def _recall(self, thread: StoredThread, facts: Facts, turn: Turn) -> list[BaseMessage]:
        return self._memory.recall(thread, thread.state, facts, turn.prompt[-1].text)

    def _save(
        self, thread: StoredThread, facts: Facts, new: list[BaseMessage], summarise: bool
    ) -> None:
        recent = thread.fetch(range(thread.state.window_start, len(thread)))
        learned = facts.learn(new, recent, self._extract)
        state = self._memory.evict(thread.state, [*recent, *new])
        if summarise:
            state = self._memory.summarise(thread, state)
        self._storage.append(thread, new, state, learned, embed(self._memory.embeddings, new))


def _keys(user_id: str, thread_id: str) -> tuple[str, str]:
    return key("user_id", user_id), key("thread_id", thread_id)


def _checked(user_id: str, thread_id: str, text: str) -> Turn:
    """A turn with no memory yet, and no card number. Bad input stops here."""
    _keys(user_id, thread_id)
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}.")
    _check_size(text)
    return Turn(user_id, thread_id, [HumanMessage(redact(text))])


def _check_size(text: str) -> None:
    if len(text) > MAX_MESSAGE_CHARS:
        raise ValueError(
            f"A message has {len(text):,} characters; the limit is {MAX_MESSAGE_CHARS:,}. "
            "Nothing was stored."
        )
