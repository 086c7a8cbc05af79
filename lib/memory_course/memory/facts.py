"""Facts about a user: one current value for each subject, and the values that they replaced."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from memory_course.memory.extraction import extract_facts, find_corrections, same_kind
from memory_course.text.turns import role_of
from memory_course.text.words import sentences

Extractor = Callable[[str], Mapping[str, str]]

MAX_FACTS = 200  # past this, the fact that has gone longest unmentioned makes way
MAX_FACT_CHARS = 300


@dataclass
class Facts:
    """Both dicts run from oldest to newest."""

    current: dict[str, str] = field(default_factory=dict)  # subject: value
    replaced: dict[str, str] = field(default_factory=dict)  # old value: its subject

    def set(self, subject: str, value: str) -> None:
        """Record a fact in place of any earlier value, unless it is too long or unprintable."""
        if not (value and (subject + value).isprintable()) or len(subject + value) > MAX_FACT_CHARS:
            return
        old = self.current.pop(subject, value)
        if same_kind(old, value) and not _whole(old.casefold()).search(value.casefold()):
            self.replaced[old] = subject
        self.replaced.pop(value, None)
        self.current[subject] = value
        for entries in (self.current, self.replaced):
            if len(entries) > MAX_FACTS:
                del entries[next(iter(entries))]

    def learn(
        self,
        messages: Iterable[BaseMessage],
        before: Sequence[BaseMessage] = (),
        extract: Extractor = extract_facts,
    ) -> list[tuple[str, str]]:
        """Record what the user states in `messages`, and return it. Only the user is believed.

        `before` holds the messages that came just before, to which a correction may refer.
        """
        previous = next((str(m.text) for m in reversed(before) if role_of(m) == "user"), "")
        learned = []
        for message in messages:
            if role_of(message) == "user":
                text = str(message.text)
                found = dict(extract(text))
                for subject, value in find_corrections(text, self.current, previous).items():
                    found |= extract(f"My {subject} is {value}.")  # `extract` has the last word
                for subject, value in found.items():
                    self.set(subject, value)
                    learned.append((subject, value))
                previous = text
        return learned

    def replacing(self, wanted: Callable[[str, str], bool]) -> "Facts":
        """The same facts, with only the replacements for which `wanted(old, subject)` is true."""
        return Facts(self.current, {o: s for o, s in self.replaced.items() if wanted(o, s)})

    def update_text(self, text: str) -> str:
        """Old `text`, with each replaced value swapped for a note of the new one."""
        for old, subject in self.replaced.items():
            new = self.current.get(subject)
            if not new or old not in text or old in self.current.values():
                continue
            for sentence in {s for s in sentences(text) if old in s}:
                if not _whole(new).search(sentence) and _is_about(sentence, subject, old):
                    note = f"[since changed to {new}]".join(_whole(old).split(sentence))
                    text = text.replace(sentence, note)
        return text


def asks_for_old(text: str, subject: str, old: str) -> bool:
    """Whether `text` names a replaced value, or asks what a subject's value used to be."""
    noun = "|".join(map(re.escape, subject.split()))
    pattern = (
        rf"\b(?:old|previous|original|former) (?:{noun})\b"
        rf"|\bwas my (?:{noun})\b.{{0,40}}\b(?:before|originally|at first)\b"
    )
    return (old in text and bool(_whole(old).search(text))) or bool(re.search(pattern, text, re.I))


def _whole(value: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(value)}(?![\w-])")


def _is_about(sentence: str, subject: str, value: str) -> bool:
    """A code means one thing wherever it stands. "Lima" or "blue" needs its subject beside it."""
    is_code = len(value) >= 5 and re.search(r"[\d@]", value) and " " not in value
    return bool(is_code) or subject in sentence.lower() or subject in extract_facts(sentence)
