"""Recognising, by English rules, that a user is changing or taking back a fact."""

import re
from collections.abc import Mapping

from memory_course.memory.extraction import (
    BECOMES,
    SUBJECT,
    VALUE,
    clauses,
    extract_facts,
    subject_of,
    value_of,
)

_RESTATED = re.compile(rf"the {SUBJECT}{BECOMES} {VALUE}", re.I)
_AMENDED = re.compile(
    r"(?:(?:sorry|actually|oops|no|wait)\b.{0,40}\b(?:it['’]s|it is|it should be)(?: actually)?"
    rf"|.{{0,20}}\b(?:make that|I meant)) {VALUE}",
    re.I,
)
_CUE = re.compile(
    r"\b(?:actually|sorry|oops|wait|correct\w*|wrong|typo|meant|mis\w+|changed?|updated?|new|now"
    r"|not|isn['’]t|instead|really|make that|should be)\b",
    re.I,
)
_ONE_OF_MANY = re.compile(r"\b(?:order|ticket|case|invoice|booking|tracking|reference|serial)\b")
_DENIALS = {"home": "live in", "employer": "work (?:at|for)"}


def find_corrections(text: str, known: Mapping[str, str], previous: str = "") -> dict[str, str]:
    """New values that lean on context, such as "Sorry, it's TB-4417".

    `previous` is the user's message before this one. A new value must look like the old one, or
    "No, it's fine" would change someone's name.
    """
    found = {}
    last: dict[str, str] | None = None  # the facts stated most recently
    for clause in clauses(text):
        if (match := _RESTATED.match(clause)) and (subject := subject_of(match)) in known:
            new = value_of(subject, match["value"])
            if re.search(r"[\d@]", new) and _shape(new) == _shape(known[subject]):
                found[subject] = new
        elif match := _AMENDED.match(clause):
            last = extract_facts(previous) if last is None else last
            for subject, old in last.items() if len(last) == 1 else ():
                if _shape(new := value_of(subject, match["value"])) == _shape(old) != {"word"}:
                    found[subject] = new
        last = extract_facts(clause) or last
    return found


def find_denials(text: str, known: Mapping[str, str]) -> list[str]:
    """The subjects whose value `text` takes back, as in "I no longer live in Paris"."""

    def denial(subject: str) -> str:
        if subject in _DENIALS:
            return rf"\bI (?:no longer|don['’]t|do not) {_DENIALS[subject]} "
        return rf"\bmy {re.escape(subject)} is(?: not|n['’]t| no longer) "

    return [
        subject
        for subject, value in known.items()
        if value in text and re.search(rf"{denial(subject)}{re.escape(value)}(?![\w-])", text, re.I)
    ]


def is_correction(text: str, subject: str) -> bool:
    """Whether a new value makes the old one untrue. A second order does not undo the first."""
    return not _ONE_OF_MANY.search(subject) or bool(_CUE.search(text))


def may_rename(text: str) -> bool:
    """Whether `text` is plain enough to replace a known name. "Hi, I'm Canadian" is not."""
    return "name" in text.lower() or bool(_CUE.search(text))


def asks_for_old(text: str, subject: str, old: str) -> bool:
    """Whether `text` names a replaced value, or asks what a subject's value used to be."""
    noun = "|".join(map(re.escape, subject.split()))
    pattern = (
        rf"(?<![\w-]){re.escape(old)}(?![\w-])|\b(?:old|previous|original|former) (?:{noun})\b"
        rf"|\bwas my (?:{noun})\b.{{0,40}}\b(?:before|originally|at first)\b"
    )
    return bool(re.search(pattern, text, re.I))


def _shape(value: str) -> set[str]:
    """The kinds of word in a value."""

    def kind(word: str) -> str:
        if "@" in word or re.search(r"\d", word):
            return "email" if "@" in word else "code"
        return "name" if word[0].isupper() else "word"

    return set(map(kind, value.split()))
