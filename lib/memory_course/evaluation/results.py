"""What the bench found. A share runs from 0 to 1, and is None where there was nothing to count."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from math import isfinite
from typing import Any

from langchain_core.messages import BaseMessage

from memory_course.evaluation.conversation import Conversation, Question


@dataclass(frozen=True)
class Prices:
    """For a million tokens, in any currency. With no `cached` price, reuse earns nothing."""

    input: float
    output: float
    cached: float | None = None

    def __post_init__(self) -> None:
        if not all(isfinite(p) and p >= 0 for p in (self.input, self.output, self.cached or 0)):
            raise ValueError("A price must be a number from 0.")


@dataclass
class Probe:
    """One question, put to one strategy at the end of a conversation."""

    conversation: str
    question: Question
    prompt: list[BaseMessage] = field(repr=False)
    found: bool  # all the evidence is in the prompt
    stale: bool  # a value that was later corrected is in the prompt
    reply: str | None = None  # these two are set by `score_answers`
    right: bool | None = None


@dataclass
class Result:
    """One strategy's figures, added up over every conversation. Questions are not in the bill."""

    probes: list[Probe] = field(default_factory=list, repr=False)
    # For each conversation, the size of the first prompt of each turn.
    prompt_tokens: list[list[int]] = field(default_factory=list, repr=False)
    reply_calls: int = 0
    read: int = 0  # the tokens of those calls' prompts
    reusable: int = 0  # those of them that repeat the start of the prompt before
    written: int = 0
    summary_calls: int = 0
    summary_read: int = 0
    summary_written: int = 0
    over_budget: int = 0  # turns on which the memory was larger than its budget
    seconds: float = field(default=0, compare=False)  # in the strategy's `add` and `recall`

    def recall(self, kind: str | None = None) -> float | None:
        """The share of answerable questions, of one kind or all, whose evidence was all sent."""
        answerable = [probe for probe in self.probes if probe.question.evidence]
        return _mean(p.found for p in answerable if kind in (None, p.question.kind))

    @property
    def old_value(self) -> float | None:
        """The share of corrected facts whose old value was in the prompt."""
        return _mean(p.stale for p in self.probes if p.question.stale)

    @property
    def only_old_value(self) -> float | None:
        """The share of corrected facts whose old value was in the prompt, and not the new one."""
        return _mean(p.stale and not p.found for p in self.probes if p.question.stale)

    def right_answers(self, kind: str | None = None) -> float | None:
        """The share of scored replies, of one kind or all, that were right."""
        asked = [probe for probe in self.probes if kind in (None, probe.question.kind)]
        return _mean(probe.right for probe in asked if probe.right is not None)

    @property
    def turns(self) -> int:
        return sum(map(len, self.prompt_tokens))

    @property
    def mean_prompt(self) -> int:
        return round(sum(map(sum, self.prompt_tokens)) / max(1, self.turns))

    @property
    def largest_prompt(self) -> int:
        return max((size for sizes in self.prompt_tokens for size in sizes), default=0)

    @property
    def total_tokens(self) -> int:
        """All that a model read and wrote, summaries included."""
        return self.read + self.written + self.summary_read + self.summary_written

    @property
    def calls(self) -> int:
        return self.reply_calls + self.summary_calls

    @property
    def reuse(self) -> float:
        """The share of the replies' prompt tokens that a cache could reuse."""
        return self.reusable / max(1, self.read)

    def cost(self, prices: Prices) -> float:
        """The bill, if every reusable token is a cache hit and summaries cost the same."""
        cached = prices.input if prices.cached is None else prices.cached
        fresh = self.read - self.reusable + self.summary_read
        output = self.written + self.summary_written
        return (fresh * prices.input + self.reusable * cached + output * prices.output) / 1e6


@dataclass
class Report:
    """Every strategy's result, by name: `report["tiered"].recall()`."""

    conversations: Sequence[Conversation] = field(repr=False)
    memory_tokens: int
    offline_summaries: bool
    results: dict[str, Result]
    answered_by: str = ""  # the model whose answers were scored

    def __getitem__(self, strategy: str) -> Result:
        return self.results[strategy]

    def leans_on_offline_summaries(self, strategy: str) -> bool:
        """Whether a real summariser would give this strategy other figures."""
        return self.offline_summaries and self[strategy].summary_calls > 0

    @property
    def kinds(self) -> Counter[str]:
        """How many questions there are of each kind."""
        return Counter(q.kind for chat in self.conversations for q in chat.questions)

    @property
    def skipped(self) -> Counter[str]:
        """How many questions were left out, for each reason."""
        return Counter(reason for chat in self.conversations for reason in chat.skipped)

    def as_dict(self, prices: Prices | None = None) -> dict[str, Any]:
        """Everything but the prompts, ready for `json.dumps`."""
        return {
            "bench_format": 1,
            "memory_tokens": self.memory_tokens,
            "conversations": [conversation.name for conversation in self.conversations],
            "questions": dict(self.kinds),
            "skipped_questions": dict(self.skipped),
            "prices": prices and asdict(prices),
            "answered_by": self.answered_by or None,
            "strategies": {name: self._entry(name, prices) for name in self.results},
        }

    def _entry(self, name: str, prices: Prices | None) -> dict[str, Any]:
        result = self[name]
        figures = """old_value only_old_value turns mean_prompt largest_prompt over_budget
            total_tokens calls summary_calls reuse seconds prompt_tokens"""
        return {
            "offline_summariser": self.leans_on_offline_summaries(name),
            "recall": result.recall(),
            "recall_by_kind": {kind: result.recall(kind) for kind in self.kinds},
            "right_answers": result.right_answers(),
            "cost": prices and result.cost(prices),
            **{figure: getattr(result, figure) for figure in figures.split()},
            "questions": [
                {"conversation": p.conversation, "question": p.question.text}
                | {"kind": p.question.kind, "found": p.found, "old_value": p.stale}
                | {"reply": p.reply, "right": p.right}
                for p in result.probes
            ],
        }


def _mean(outcomes: Iterable[bool]) -> float | None:
    counted = list(outcomes)
    return sum(counted) / len(counted) if counted else None
