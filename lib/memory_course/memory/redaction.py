"""Removing payment card numbers from text and messages."""

import re
from typing import Any

from langchain_core.messages import BaseMessage

REDACTED = "[card number removed]"

_RUN = re.compile(r"\d+(?:(?:[\s./_\-\u200b\u2010-\u2015\u2212\uff0d]|\\[nrt]){1,6}\d+)*")
_GROUPINGS = [(4, 4, 4, 4), (4, 4, 4, 4, 3), (4, 6, 5), (4, 6, 4), (4, 4, 4, 3), (4, 3, 3, 3)]
_ISSUED = re.compile(  # the first digits and the lengths that card networks use
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7]|8[12])\d{14}|3[47]\d{13}"
    r"|3[0689]\d{12,17}|(?:35|5[06-8]|6\d)\d{14,17}"
)


def is_card_number(digits: str) -> bool:
    """Whether `digits` has a card network's prefix and length, and passes the Luhn check."""
    values = [int(digit) for digit in digits[:20]]
    if not _ISSUED.fullmatch("".join(map(str, values))):
        return False
    doubled = (sum(divmod(2 * value, 10)) for value in values[-2::-2])
    return (sum(values[::-2]) + sum(doubled)) % 10 == 0


def redact(text: str) -> str:
    """Replace each valid card number, whole or in groups. Nothing else changes."""

    def replace(run: re.Match[str]) -> str:
        if len(run[0]) < 13 or _is_something_else(text, run):
            return run[0]
        return _redact_run(run[0])

    return _RUN.sub(replace, text)


def redact_message(message: BaseMessage) -> BaseMessage:
    """The message with every field redacted, tool arguments and metadata included."""
    fields = message.model_dump()
    clean = _redact_value(fields)
    return message if clean == fields else type(message)(**clean)


def _is_something_else(text: str, run: re.Match[str]) -> bool:
    """One long number in ten passes the Luhn check, so spare phone numbers, IBANs and hashes."""
    before, after = text[max(0, run.start() - 32) : run.start()], text[run.end() : run.end() + 32]
    hex_around = re.findall(r"[0-9a-f]*$", before)[0] + re.findall(r"^[0-9a-f]*", after)[0]
    is_phone = before.endswith("+") and sum(map(str.isdigit, run[0])) <= 15
    is_iban = re.search(r"\b[A-Z]{2}$", before) and re.fullmatch(r"\d\d( \d{1,4}){3,8}", run[0])
    return bool(is_phone or is_iban or (run[0].isdigit() and len(hex_around) >= 12))


def _redact_run(run: str) -> str:
    """A run of digit groups may hold a card among other numbers, such as its expiry date."""
    parts = re.split(r"(\D+)", run)
    groups, gaps = parts[::2], parts[1::2]
    is_even = len(set(gaps)) <= 1
    if is_even and gaps != ["."] and len(groups) < 20 and is_card_number("".join(groups)):
        return REDACTED
    if is_even and len(groups) > 7 and set(map(len, groups)) == {4}:  # a column of numbers...
        fours = ["".join(groups[i : i + 4]) for i in range(0, len(groups), 4)]
        if not all(map(is_card_number, fours)):  # ...unless it is all cards
            return run
    first = 0
    while first < len(groups):
        size = 0 if first and gaps[first - 1] == "." else _card_at(groups[first : first + 5])
        if size:
            parts[2 * first : 2 * (first + size) - 1] = [REDACTED] + [""] * (2 * size - 2)
        first += size or 1
    return "".join(parts)


def _card_at(groups: list[str]) -> int:
    """How many of the leading groups make a card, as cards are printed; or 0."""
    sizes = tuple(map(len, groups))
    for grouping in (sizes[:1], *_GROUPINGS):
        count = len(grouping)
        if (
            sizes[:count] == grouping
            and 13 <= sum(grouping) <= 19
            and is_card_number("".join(groups[:count]))
        ):
            return count
    return 0


def _redact_value(value: Any) -> Any:
    """`value` as JSON can hold it, with no card number in it."""
    if isinstance(value, dict):
        return {redact(str(key)): _redact_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redact_value(item) for item in value]
    if isinstance(value, int) and 10**12 <= value < 10**19 and is_card_number(str(value)):
        return REDACTED
    return value if value is None or isinstance(value, int | float) else redact(str(value))
