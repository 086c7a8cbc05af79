"""A recorded conversation, and the questions that test whether it is remembered."""

from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from memory_course.text.turns import split_turns


@dataclass(frozen=True)
class Question:
    """A question, and the text that must be in a prompt for any model to answer it."""

    text: str
    evidence: tuple[str, ...] = ()  # all are needed; none means the chat holds no answer
    stale: tuple[str, ...] = ()  # values that were later corrected
    answer: str = ""  # what a right reply contains, where it is not the evidence itself
    kind: str = "direct"

    def found_in(self, text: str) -> bool:
        """Whether the question has evidence, and all of it is in `text`."""
        return bool(self.evidence) and all(piece in text for piece in self.evidence)


@dataclass
class Conversation:
    """Messages in order, and questions to ask once they have all been said."""

    name: str
    messages: list[BaseMessage]
    questions: list[Question] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # why, for each question left out

    @property
    def turns(self) -> list[list[BaseMessage]]:
        """The messages, grouped by turn."""
        return split_turns(self.messages)
