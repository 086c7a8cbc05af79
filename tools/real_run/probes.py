"""The course's key claims, put to the offline model and a real one in the same synthetic chats."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import contains
from textwrap import shorten

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from memory_course import count_tokens, trim_history
from memory_course.memory.summary import update_summary
from memory_course.models import OfflineModel, Prompt

RULES = "You are the helpful assistant of Tallowick Bikes. Answer in one sentence."
BIKES = "The Heron weighs 18 kg. The Bison weighs 34 kg."
SMALL_TALK = [
    ("The back brake squeaks in the rain.", "Wipe the disc with a clean cloth."),
    ("The saddle also slips a little.", "Tighten the clamp under the saddle."),
    ("The front light flickers on cobbles.", "Push its plug firmly home."),
]


@dataclass(frozen=True)
class Customer:
    name: str
    bike: str
    weight: str
    order: str


CUSTOMERS = [
    Customer("Mira", "Bison", "34", "TB-4471"),
    Customer("Tomas", "Heron", "18", "TB-9036"),
    Customer("Wen", "Bison", "34", "TB-2858"),
]


def probes(model: BaseChatModel, who: Customer) -> Iterator[tuple[str, Prompt, str, str]]:
    """Each probe's name, its prompt, the evidence for the answer, and the answer."""
    system, welcome = SystemMessage(f"{RULES} {BIKES}"), AIMessage("How can I help?")

    bought = f"I bought the {who.bike}"
    opening = [HumanMessage(f"Hi, I'm {who.name}. {bought} last week."), welcome]
    weight = HumanMessage("How much does it weigh?")
    yield "Follow-up, no history", Prompt([system, weight]), bought, who.weight
    yield "Follow-up, with history", Prompt([system, *opening, weight]), bought, who.weight

    def about_order(name: str, messages: list[BaseMessage]) -> tuple[str, Prompt, str, str]:
        return name, Prompt(messages), who.order, who.order

    told = [HumanMessage(f"Hi, I'm {who.name}. My order number is {who.order}."), welcome]
    stranger = [HumanMessage("Hello, I have a question about my delivery."), welcome]
    question = HumanMessage("What is my order number?")
    yield about_order("A stranger asks, shared history", [system, *told, *stranger, question])
    yield about_order("A stranger asks, own session", [system, *stranger, question])

    talk = [m for user, bot in SMALL_TALK for m in (HumanMessage(user), AIMessage(bot))]
    chat, recent = [system, *told, *talk, question], [*talk[-2:], question]
    yield about_order("Fact inside the window", trim_history(chat, count_tokens(chat)))
    yield about_order("Fact outside the window", trim_history(chat, count_tokens(chat) - 1))

    summary = update_summary(model, "", [*told, *talk[:-2]])
    briefed = SystemMessage(f"{system.text}\n\nSummary of the conversation so far:\n{summary}")
    yield about_order("Fact in the model's own summary", [briefed, *recent])


def compare(real: BaseChatModel) -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    """Two tables: how often the fact was sent and said, and what the first customer was told."""
    counts: dict[str, dict[str, object]] = {}
    replies: dict[str, dict[str, object]] = {}
    for label, model in (("Offline", OfflineModel()), ("Real", real)):
        for tries in zip(*(probes(model, who) for who in CUSTOMERS), strict=True):
            names, prompts, evidence, answers = zip(*tries, strict=True)
            texts = [model.invoke(prompt).text for prompt in prompts]
            name, sent = names[0], [prompt.text for prompt in prompts]
            counts.setdefault(name, {"Probe": name}).update(
                {
                    f"{label}: in the prompt": _tally(map(contains, sent, evidence)),
                    f"{label}: in the reply": _tally(map(gives, texts, answers)),
                }
            )
            replies.setdefault(name, {"Probe": name})[label] = shorten(texts[0], 130)
    return list(counts.values()), list(replies.values())


def gives(reply: str, answer: str) -> bool:
    """Does the reply hold this answer and no rival? Reciting every bike's weight is no recall."""
    kind = {c.order if answer.startswith("TB-") else c.weight for c in CUSTOMERS}
    return {fact for fact in kind if fact in reply} == {answer}


def _tally(results: Iterable[bool]) -> str:
    return f"{sum(results)} of {len(CUSTOMERS)}"
