"""The playground: one chat, replayed under any strategy and budget.

`Chat` holds the logic and `Playground` puts widgets on it. Only `Chat.send` and `Chat.ask_again`
call the learner's model. A replay summarises with the offline model, so it is always free.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from html import escape, unescape
from typing import Any

import ipywidgets as widgets
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from memory_course.evaluation.conversation import Question
from memory_course.evaluation.meters import CallMeter
from memory_course.evaluation.scenarios import SYSTEM_PROMPT, support_chat
from memory_course.evaluation.strategies import STRATEGIES, Factory
from memory_course.models.failures import without_secrets
from memory_course.models.offline import OfflineModel
from memory_course.models.recorder import Prompt, record
from memory_course.teaching.views import prompt_view, table_view
from memory_course.text.tokens import count_tokens

LONG_CHAT_TURNS = 40


@dataclass(frozen=True)
class Replay:
    """What a chat would have sent under one strategy and budget."""

    prompt: Prompt  # for the last message
    chat_tokens: int  # every prompt so far, added up
    summary_tokens: int  # all that the summariser read and wrote
    facts_found: int  # planted facts that are in the prompt when they are asked for
    summarised: list[BaseMessage]  # the messages that the summariser read

    @property
    def total_tokens(self) -> int:
        """The bill, leaving out the replies, which are the same under every strategy."""
        return self.chat_tokens + self.summary_tokens


@dataclass
class Chat:
    """A whole transcript. No strategy keeps any state here, so each can start from the top."""

    turns: list[list[BaseMessage]] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)

    def send(self, text: str, model: BaseChatModel, strategy: Factory, budget: int) -> None:
        """Add a turn, with one call to `model`. If the call fails, the chat stays as it was."""
        message = HumanMessage(text)
        prompt = Chat([*self.turns, [message]]).replay(strategy, budget).prompt
        self.turns.append([message, AIMessage(model.invoke(prompt).text)])

    def ask_again(self, model: BaseChatModel, strategy: Factory, budget: int) -> None:
        """Replace the last reply, so that the old one cannot give the answer away."""
        earlier = Chat(self.turns[:-1])
        earlier.send(self.turns[-1][0].text, model, strategy, budget)
        self.turns = earlier.turns

    def replay(self, strategy: Factory, budget: int) -> Replay:
        """Go through the chat as if it had used this strategy and budget from the start."""
        meter = CallMeter()
        summariser = OfflineModel(callbacks=[meter])
        requests = record(summariser)
        memory = strategy(budget, summariser)
        system = SystemMessage(SYSTEM_PROMPT)
        prompt, total = Prompt([system]), 0
        for number, turn in enumerate(self.turns):
            if number:
                memory.add(self.turns[number - 1])
            prompt = Prompt([system, *memory.recall(turn[0].text), turn[0]])
            total += count_tokens(prompt)
        found = sum(q.found_in(Prompt(memory.recall(q.text)).text) for q in self.questions)
        read = unescape("\n".join(request.text for request in requests))  # some are sent as XML
        summarised = [m for turn in self.turns for m in turn if m.text and unescape(m.text) in read]
        return Replay(prompt, total, meter.read + meter.written, found, summarised)


def cost_html(replays: Mapping[str, Replay], chosen: str, facts: int) -> str:
    """The chosen strategy's bill, then a bar for each strategy's total."""
    mine = replays[chosen]
    bill = {
        "last prompt": mine.prompt.tokens,
        "all prompts": mine.chat_tokens,
        "summariser": mine.summary_tokens,
        "total": mine.total_tokens,
    }
    table = table_view(({"": k, "tokens": n} for k, n in bill.items()), "What it costs")
    most = max(1, *(replay.total_tokens for replay in replays.values()))
    bars = []
    for name, replay in replays.items():
        found = f" · {replay.facts_found}/{facts}" if facts else ""
        label, tint = escape(name), "128,128,128,.25"
        if name == chosen:
            label, tint = f"<b>→ {label}</b>", "230,159,0,.45"
        end = f"{replay.total_tokens / most:.0%}"
        bars.append(
            '<div style="display:flex;justify-content:space-between;margin:3px 0;padding:2px 4px;'
            f"max-width:24em;font-size:12px;background:linear-gradient(90deg,rgba({tint}) {end},"
            f'transparent 0)">{label} <span>{replay.total_tokens:,}{found}</span></div>'
        )
    return f"{table.html}<b>Total tokens{' · facts kept' if facts else ''}</b>{''.join(bars)}"


class Playground:
    """The controls and views for one `Chat`. End a cell with it to display it."""

    def __init__(
        self, model: BaseChatModel, strategies: Mapping[str, Factory] = STRATEGIES
    ) -> None:
        self.model, self.strategies, self.chat = model, strategies, Chat()
        self.speaker = "Bot"  # says which choice the last reply was made under
        self.strategy = widgets.Dropdown(options=list(strategies), description="Strategy")
        if "token budget" in strategies:
            self.strategy.value = "token budget"
        self.budget = widgets.IntSlider(
            300, min=100, max=2500, step=50, description="Budget", layout={"flex": "1 1 20em"}
        )
        self.message = widgets.Text(description="Message", layout={"flex": "1 1 20em"})
        self.status, self.reply = widgets.HTML(), widgets.HTML()
        self.seen = widgets.HTML(layout={"flex": "1 1 24em", "min_width": "0"})
        self.cost = widgets.HTML(layout={"flex": "0 0 21em", "margin": "2px 2px 2px 16px"})
        self.again = _button("Ask again", self.ask_again)

        self.strategy.observe(lambda _: self._draw(), "value")
        self.budget.observe(lambda _: self._draw(), "value")
        send = _send_button(self.message, self.send)
        load = _button("Load a long chat", self.load_long_chat)
        rows = [
            [self.strategy, self.budget, load, _button("Clear", self.clear)],
            [self.message, send, self.again],
            [self.status],
            [self.reply],
            [self.seen, self.cost],
        ]
        self.page = widgets.VBox([widgets.Box(r, layout={"flex_flow": "row wrap"}) for r in rows])
        self._draw()

    def send(self) -> None:
        """Send what is in the message box. After a failure the text is put back."""
        text, self.message.value = self.message.value, ""
        if text.strip() and not self._call(partial(self.chat.send, text)):
            self.message.value = text

    def ask_again(self) -> None:
        """Send the last message again, under the strategy and budget that are now chosen."""
        if self.chat.turns:
            self._call(self.chat.ask_again)

    def load_long_chat(self) -> None:
        """Start again from a synthetic chat, with a question about its first turn ready to send."""
        long = support_chat(LONG_CHAT_TURNS)
        self.chat, self.speaker = Chat(long.turns, long.questions), "Bot"
        self.message.value = long.questions[0].text
        self._draw()

    def clear(self) -> None:
        """Start again from nothing."""
        self.chat = Chat()
        self.message.value = ""
        self._draw()

    def _call(self, ask: Callable[[BaseChatModel, Factory, int], None]) -> bool:
        """Call the model through `ask`, and say whether it replied."""
        name, budget = self.strategy.value, self.budget.value
        self.status.value = _paragraph("Waiting for the model.")
        try:
            ask(self.model, self.strategies[name], budget)
        except Exception as error:
            self._report(error)
            return False
        self.speaker = f"Bot ({name}, budget {budget:,})"
        self._draw()
        return True

    def _draw(self) -> None:
        chosen, budget, turns = self.strategy.value, self.budget.value, self.chat.turns
        self.status.value, self.again.disabled = "", not turns
        self.reply.value = (
            _paragraph(turns[-1][0].text, "You") + _paragraph(turns[-1][1].text, self.speaker)
            if turns
            else _paragraph("The chat is empty. Type a message, or load a long chat.")
        )
        try:
            replays = {name: self.chat.replay(s, budget) for name, s in self.strategies.items()}
        except Exception as error:
            self.seen.value = self.cost.value = ""
            self._report(error)
            return
        history = [message for turn in turns for message in turn][:-1]
        seen = prompt_view(
            replays[chosen].prompt,
            history,
            summarised=replays[chosen].summarised,
            title="What the model sees",
            max_chars=4000,
        )
        self.seen.value = _block(seen.html)
        self.cost.value = _block(cost_html(replays, chosen, len(self.chat.questions)))

    def _report(self, error: Exception) -> None:
        """Jupyter would send a widget's error to a log that few people open."""
        message = _paragraph(without_secrets(str(error)), type(error).__name__)
        self.status.value = _block(message, "background:rgba(213,94,0,.2);padding:4px 10px")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """The widgets, and a still picture for a page that has no kernel behind it."""
        note = (
            f"A still picture of the playground: {self.strategy.value}, budget "
            f"{self.budget.value}. Run this notebook in JupyterLab to get the controls."
        )
        still = f"<p><i>{escape(note)}</i></p>{self.seen.value}{self.cost.value}"
        return {**self.page._repr_mimebundle_(), "text/html": still, "text/plain": note}


def _button(label: str, action: Callable[[], None], style: str = "") -> Any:
    button = widgets.Button(description=label, button_style=style, layout={"width": "auto"})
    button.on_click(lambda _: action())
    return button


def _send_button(box: Any, send: Callable[[], None]) -> Any:
    """A button that calls `send` once all of the text in `box` has arrived. So does Enter.

    The browser holds keystrokes back while the kernel is busy, but not clicks, so a click can
    overtake the end of a message. We pass a number through the browser and send when it returns.
    """
    out, back = widgets.IntText(), widgets.IntText()
    widgets.jsdlink((out, "value"), (back, "value"))
    back.observe(lambda _: send(), "value")

    def request(*_: object) -> None:
        out.value += 1

    box.on_msg(request)  # a text box's only message is the one for Enter
    return _button("Send", request, "primary")


def _paragraph(text: str, label: str = "") -> str:
    lead = f"<b>{escape(label)}:</b> " if label else ""
    return _block(lead + escape(text), "white-space:pre-wrap;max-height:12em;overflow:auto")


def _block(html: str, style: str = "margin-top:8px") -> str:
    # The classes stop Jupyter from typesetting the text between two dollar signs.
    style += ";line-height:1.4;overflow-wrap:break-word"
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{html}</div>'
