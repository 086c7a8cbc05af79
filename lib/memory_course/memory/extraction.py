"""Finding what a user says about themselves, by rule: English only, and with no model call.

A wrong fact is repeated in every prompt, while a missed one can still be retrieved from the
transcript. So these rules take only plain statements.
"""

import re
from collections.abc import Container, Iterator

from memory_course.text.words import is_question, sentences

_NAME = r"(?-i:[A-ZÀ-Þ][\w'’-]*(?: [A-ZÀ-Þ][\w'’-]*){0,3})"
_SUBJECT = r"(?:new |current |correct |real )?(?P<subject>(?:[\w'’-]+ ){0,3}?[\w-]+)"
_BECOMES = r"(?: is|['’]s(?= \S*\d)|:| should be| (?:has )?changed to)(?: now| really| actually)?"
_VALUE = r"(?P<value>\S.*)"
_I_AM = r"\bI(?:['’]m| am)"
_NOT_A_NAME = r"(?!\w+(?:an|sh|se|ic|ch|st|im|ek|ss|du|th|(?-i:[A-Z]))\b)"  # Kenyan, Irish, OK

# Each rule is a subject, in which {} stands for the matched one, and a pattern.
_RULES = [
    (subject, re.compile(pattern, re.IGNORECASE))
    for subject, pattern in [
        ("{}'s name", rf"\b(?:my|our) {_SUBJECT} is (?:called|named) (?P<value>{_NAME})"),
        ("name", rf"^(?:hi|hello|hey)\b.{{0,12}}{_I_AM} (?P<value>{_NAME})$"),
        ("name", rf"{_I_AM} {_NOT_A_NAME}(?P<value>{_NAME})$"),
        ("name", rf"\bmy name['’]s (?P<value>{_NAME})"),
        (
            "home",
            rf"\b(?:I|we)(?:['’]ve| have| now| just)* (?:live in|moved to) (?P<value>{_NAME})",
        ),
        ("employer", rf"\bI (?:now )?work (?:at|for) (?P<value>{_NAME})"),
        ("{}", rf"{_I_AM} (?:now )?on the (?P<value>\w+) (?P<subject>(?:\w+ )?(?:plan|tier))\b"),
        ("{}", rf"\bI(?:['’]ve| have)? (?:changed|updated) my {_SUBJECT} to {_VALUE}"),
        ("{}", rf"\b(?:my|our) {_SUBJECT}{_BECOMES} {_VALUE}"),
    ]
]
_ALLERGY = re.compile(rf"{_I_AM} (not )?allergic to (\w+(?: \w+)?)$", re.I)
_RESTATED = re.compile(rf"\bthe {_SUBJECT}{_BECOMES} {_VALUE}", re.I)
_AMENDED = re.compile(
    r"^(?:(?:sorry|actually|oops|no|wait)\b.{0,40}\b(?:it['’]s|it is|it should be)(?: actually)?"
    rf"|.{{0,20}}\b(?:make that|I meant)) {_VALUE}",
    re.I,
)
_CLAUSE = re.compile(
    r"(?:;|,|,? (?:and|but|so)) "
    r"(?=(?:I|my|we|our|the|can|could|please|what|where|when|how)\b(?!['’]m [A-Z]))"
)
_UNSURE = re.compile(r"\b(?:if|whether|unless|suppose|pretend|says?|wrote|not|never)\b|[\"“]", re.I)
_VALUE_END = re.compile(r"[,;] | \(| [-–—] | (?:and|but|so|because|if|not|now|by the way)\b")
_ATTRIBUTE = re.compile(
    r"^(?:favou?rite|preferred) |\b(?:name|colou?r|language|plan|tier|size|job|city|time ?zone)$"
)
_SPECIFIC = re.compile(rf"[^\d@]{{0,4}}\S*[\d@].*|(?:an? |the )?{_NAME}")
_VAGUE = re.compile(r"(?:not|no|to|too|still|on|in|at|very|wrong|missing|\w+(?:ing|[^r]ed))\b")


def extract_facts(text: str) -> dict[str, str]:
    """Subjects and their values: "My order number is TB-4471" gives {"order number": "TB-4471"}."""
    facts = {}
    for clause in _clauses(text):
        if (allergy := _ALLERGY.search(clause)) and not _UNSURE.search(clause[: allergy.start()]):
            facts[f"{allergy[2].lower()} allergy"] = "ruled out" if allergy[1] else "confirmed"
        for template, rule in _RULES:
            if (match := rule.search(clause)) and not _UNSURE.search(clause[: match.start()]):
                subject = template.format(_subject(match))
                if value := _value(subject, match["value"]):
                    facts[subject] = value
                break
    return facts


def find_corrections(text: str, known: Container[str], previous: str = "") -> dict[str, str]:
    """New values for `known` subjects that lean on context, such as "Sorry, it's TB-4417".

    `previous` is the user's message before this one.
    """
    found = {}
    for clause in _clauses(text):
        if (match := _RESTATED.match(clause)) and _subject(match) in known:
            found[_subject(match)] = _value(_subject(match), match["value"])
        elif (match := _AMENDED.search(clause)) and len(last := extract_facts(previous)) == 1:
            [(subject, old)] = last.items()
            new = _value(subject, match["value"])
            if same_kind(old, new):
                found[subject] = new
        previous = clause if extract_facts(clause) else previous
    return {subject: value for subject, value in found.items() if value}


def same_kind(old: str, new: str) -> bool:
    """Whether `new` could correct `old`. A daughter may be both "Anna" and "5"."""

    def kind(value: str) -> tuple[bool, bool]:
        return "@" in value, "@" not in value and any(map(str.isdigit, value))

    return kind(old) == kind(new)


def _clauses(text: str) -> Iterator[str]:
    for sentence in sentences(text):
        clauses = _CLAUSE.split(sentence) if len(sentence) <= 400 else []
        for clause in clauses:
            if not is_question(clause):
                yield clause.rstrip(".! ")


def _subject(match: re.Match[str]) -> str:
    subject = match.groupdict().get("subject", "").lower().replace("’", "'")
    return re.sub(r"^e-?mail$", "email address", subject)


def _value(subject: str, rest: str) -> str:
    """The value at the start of `rest`, unless it is a passing state, as in "my bike is broken"."""
    value = _VALUE_END.split(rest)[0].strip()
    specific = _SPECIFIC.fullmatch(value) or (_ATTRIBUTE.search(subject) and value.count(" ") < 3)
    return value if specific and value.count(" ") < 6 and not _VAGUE.match(value) else ""
