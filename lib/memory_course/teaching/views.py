"""The course's views: what the model saw, and small tables.

Colours are translucent and text inherits the theme's, so both themes work. GitHub strips styles,
so a word and a strike-through also mark what the model did not see.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby

from langchain_core.messages import AIMessage, BaseMessage, convert_to_messages

from memory_course.text.tokens import count_tokens
from memory_course.text.turns import role_of

_TINTS = {"system": "148,103,189", "user": "0,114,178", "assistant": "0,158,115"}
_CELL = "padding:3px 10px;vertical-align:top;max-width:none;"


@dataclass(frozen=True)
class View:
    """Something to display, as HTML and as plain text."""

    html: str
    text: str

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return self.text

    def show(self) -> None:
        from IPython.display import display

        display(self)


def show_prompt(
    prompt: Sequence[BaseMessage],
    history: Sequence[BaseMessage] = (),
    *,
    summarised: Sequence[BaseMessage] = (),
    title: str = "What the model saw",
    max_chars: int = 400,
) -> None:
    """Display a prompt by role, with token counts.

    Messages of `history` that are not in the prompt appear struck through, as *dropped*, or as
    *summarised* if they are in `summarised`. Long runs are folded, and long messages cut short.
    """
    prompt_view(prompt, history, summarised=summarised, title=title, max_chars=max_chars).show()


def show_table(rows: Iterable[Mapping[str, object]], title: str = "") -> None:
    """Display dicts as a table, with their keys as the headings."""
    table_view(rows, title).show()


def prompt_view(
    prompt: Sequence[BaseMessage],
    history: Sequence[BaseMessage] = (),
    *,
    summarised: Sequence[BaseMessage] = (),
    title: str = "What the model saw",
    max_chars: int = 400,
) -> View:
    """The view that `show_prompt` displays."""
    prompt = convert_to_messages(prompt)
    in_summary = set(map(_identity, convert_to_messages(summarised)))
    merged = [
        ("sent" if sent else "summarised" if _identity(m) in in_summary else "dropped", m)
        for sent, m in _merge(prompt, convert_to_messages(history or summarised))
    ]
    body, lines = [], []
    for status, group in groupby(merged, key=lambda pair: pair[0]):
        for role, text, tokens in _fold([m for _, m in group], 6 if status == "sent" else 2):
            if len(text) > max_chars:
                text = f"{text[:max_chars]}… ({len(text) - max_chars:,} more characters)"
            lines.append(
                f"{status:<10} {role:<9} {tokens:>5}  " + text.replace("\n", "\n" + " " * 28)
            )
            shown = escape(text).replace("\n", "<br>")
            style = f"background:rgba({_TINTS.get(role, '230,159,0')},.16)"
            if status != "sent" or not role:
                style = "background:none;opacity:.7"
                shown = f"<del>{shown}</del>" if role else f"<i>{shown}</i>"
            cells = _cell(status) + _cell(f"<b>{escape(role)}</b>") + _cell(shown)
            body.append(f'<tr style="{style}">{cells}{_cell(f"{tokens:,}", "right")}</tr>')
    plural = "" if len(prompt) == 1 else "s"
    caption = f"{title}: {len(prompt)} message{plural}, about {count_tokens(prompt):,} tokens"
    head = "".join(_cell(name, tag="th") for name in ("", "role", "message", "tokens"))
    return View(_table(caption, head, body), "\n".join([caption, *lines]))


def table_view(rows: Iterable[Mapping[str, object]], title: str = "") -> View:
    """The view that `show_table` displays."""
    rows = list(rows)
    names = list(dict.fromkeys(name for row in rows for name in row))
    grid = [names, *([_format(row.get(name, "")) for name in names] for row in rows)]
    columns = list(zip(*grid, strict=True))
    numeric = [all(c[:1].isdigit() or c[:1] in "$-" for c in column[1:]) for column in columns]
    widths = [max(map(len, column)) for column in columns]

    def as_html(row: list[str], tag: str) -> str:
        cells = (escape(c).replace(" *", "&nbsp;*") for c in row)  # a star stays with its word
        pairs = zip(cells, numeric, strict=True)
        return "".join(_cell(c, "right" if n else "left", tag) for c, n in pairs)

    def as_text(row: list[str]) -> str:
        cells = zip(row, numeric, widths, strict=True)
        return "  ".join(c.rjust(w) if n else c.ljust(w) for c, n, w in cells).rstrip()

    body = [f"<tr>{as_html(row, 'td')}</tr>" for row in grid[1:]]
    text = "\n".join([title, *map(as_text, grid)]).lstrip("\n")
    return View(_table(title, as_html(names, "th"), body), text)


def _merge(prompt: list[BaseMessage], history: list[BaseMessage]) -> list[tuple[bool, BaseMessage]]:
    """Both lists as one, in order, each message marked with whether it was sent."""
    known, sent = list(map(_identity, history)), list(map(_identity, prompt))
    # The history may already hold the reply to this prompt, which was not dropped from it.
    if sent and sent[-1] in known:
        known = known[: len(known) - known[::-1].index(sent[-1])]
    merged: list[tuple[bool, BaseMessage]] = []
    end = len(known)
    leading = next((i for i, (role, _) in enumerate(sent) if role != "system"), len(sent))
    for i in reversed(range(len(prompt))):
        match = next((j for j in reversed(range(end)) if known[j] == sent[i]), None)
        if match is not None or i < leading:
            stop = 0 if match is None else match + 1
            merged += [(False, m) for m in reversed(history[stop:end]) if role_of(m) != "system"]
            end = max(0, stop - 1)
        merged.append((True, prompt[i]))
    return [*((False, m) for m in history[:end]), *reversed(merged)]


def _fold(messages: list[BaseMessage], ends: int) -> list[tuple[str, str, int]]:
    """Rows of role, text and tokens, with the middle of a long run folded into one."""
    if len(messages) > 2 * ends + 2:
        middle = messages[ends:-ends]
        fold = ("", f"… {len(middle)} more messages …", count_tokens(middle))
        return [*_fold(messages[:ends], ends), fold, *_fold(messages[-ends:], ends)]
    return [(*_identity(message), count_tokens(message)) for message in messages]


def _identity(message: BaseMessage) -> tuple[str, str]:
    """A message's role, and its content as the view shows it."""
    parts = [str(message.text)]
    if isinstance(message.content, list):
        kinds = (block["type"] for block in message.content_blocks)
        parts += [f"[{kind}]" for kind in kinds if kind not in ("text", "tool_call")]
    for call in message.tool_calls if isinstance(message, AIMessage) else []:
        arguments = ", ".join(f"{name}={value!r}" for name, value in call["args"].items())
        parts.append(f"calls {call['name']}({arguments})")
    return role_of(message), "\n".join(filter(None, parts))


def _format(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.2f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _cell(html: str, side: str = "left", tag: str = "td") -> str:
    return f'<{tag} style="{_CELL}text-align:{side}">{html}</{tag}>'


def _table(caption: str, head: str, body: list[str]) -> str:
    # The classes stop Jupyter from typesetting the text between two dollar signs.
    return (
        '<div class="tex2jax_ignore mathjax_ignore">'
        + (f"<b>{escape(caption)}</b>" if caption else "")
        + '<table style="margin:4px 0 10px;border-collapse:collapse;table-layout:auto;'
        + f'font-size:13px;color:inherit"><thead><tr>{head}</tr></thead>'
        + f"<tbody>{''.join(body)}</tbody></table></div>"
    )
