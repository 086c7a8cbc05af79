"""Removing payment card numbers from text and messages."""

import json
import re
from typing import Any

from langchain_core.messages import BaseMessage

REDACTED = "[card number removed]"

_RUN = re.compile(r"\d+(?:[\s.\-\u2010-\u2015]{1,3}\d+)*")
_ISSUED = re.compile(  # the first digits and the lengths that card networks use
    r"4(?:\d{12}|\d{15}|\d{18})|(?:5[1-5]|2[2-7]|8[12])\d{14}|3[47]\d{13}"
    r"|3[0689]\d{12,17}|(?:35|5[06-8]|6\d)\d{14,17}"
)


def is_card_number(digits: str) -> bool:
    """Whether `digits` has a card network's prefix and length, and passes the Luhn check."""
    values = [int(digit) for digit in digits]
    if not _ISSUED.fullmatch("".join(map(str, values))):
        return False
    doubled = (sum(divmod(2 * value, 10)) for value in values[-2::-2])
    return (sum(values[::-2]) + sum(doubled)) % 10 == 0


def redact(text: str) -> str:
    """Replace each valid card number, however its digits are grouped. Nothing else changes."""
    return _RUN.sub(lambda run: _redact_run(run[0]) if len(run[0]) >= 13 else run[0], text)


def redact_message(message: BaseMessage) -> BaseMessage:
    """The message with every field redacted, tool arguments and metadata included."""
    fields = json.loads(json.dumps(message.model_dump(), default=str))
    clean = _redact_value(fields)
    return message if clean == fields else type(message)(**clean)


def _redact_run(run: str) -> str:
    """A run of digit groups may hold a card among other numbers, such as its expiry date."""
    parts = re.split(r"(\D+)", run)  # groups of digits at even positions, gaps between them
    groups = parts[::2]
    if parts[1::2] != ["."] and len(groups) < 20 and is_card_number("".join(groups)):
        return REDACTED
    for first in range(len(groups)):
        if first and parts[2 * first - 1] == ".":
            continue  # the digits after a decimal point
        digits = ""
        for last in range(first, min(first + 5, len(groups))):
            digits += groups[last]
            if 13 <= len(digits) <= 19 and is_card_number(digits):
                parts[2 * first : 2 * last + 1] = [REDACTED] + [""] * (2 * (last - first))
                break
            if len(groups[last]) < 4 or len(digits) > 19:
                break
    return "".join(parts)


def _redact_value(value: Any) -> Any:
    if isinstance(value, dict):
        return {redact(key): _redact_value(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_redact_value(item) for item in value]
    if isinstance(value, int) and 10**12 <= value < 10**19 and is_card_number(str(value)):
        return REDACTED
    return redact(value) if isinstance(value, str) else value
