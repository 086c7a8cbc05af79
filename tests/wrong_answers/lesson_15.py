JOIN = """
def join_tiers(notes, window, hits, text, max_tokens, edit=str):
    unseen = [hit for hit in hits if hit.message.text not in [m.text for m in window]]
    retrieved = quote(unseen, text, max_tokens - count_tokens(notes + window), edit)
    return notes + window + retrieved
"""

TURN = """
def tiered_turn(model, summariser, system, saved, text, max_tokens):
    archive, facts = saved["archive"], saved["facts"]
    notes = notes_tier(facts.current, saved["summary"], max_tokens // 5)
    window = archive.messages[saved["start"] :]
    memory = join_tiers(notes, window, search(archive, text), text, max_tokens, facts.update_text)
    reply = model.invoke([system, *memory, HumanMessage(text)])
    archive.extend([HumanMessage(text), reply])
    facts.learn([HumanMessage(text)])
    window = archive.messages[saved["start"] :]
    if count_tokens(window) > max_tokens * 0.6:
        leaving = window[: -len(trim_history(window, max_tokens * 0.2))]
        saved["summary"] = update_summary(summariser, saved["summary"], leaving)
        saved["start"] += len(leaving)
    return reply.text
"""

# JOIN and TURN are right. Each wrong answer below changes one thing in them.
WRONG = {
    "15.1": ["largest_tiered_prompt = 1520", "largest_tiered_prompt = 4520"],
    "15.2": [
        """
def notes_tier(facts, summary, max_tokens):
    lines = [summary] * bool(summary) + [f"My {s} is {v}." for s, v in facts.items()]
    text = "\\n".join(lines)
    while text and count_tokens(text) > max_tokens:
        text = text[:-1]
    return [HumanMessage(text)] if text else []
""",
        """
def notes_tier(facts, summary, max_tokens):
    lines = [summary] * bool(summary) + [f"My {s} is {v}." for s, v in facts.items()]
    while lines and count_tokens("\\n".join(lines)) > max_tokens:
        lines.pop(0)
    return [HumanMessage("\\n".join(lines))]
""",
    ],
    "15.3": [
        JOIN.replace("quote(unseen", "quote(hits"),
        JOIN.replace("count_tokens(notes + window)", "count_tokens(window)"),
        JOIN.replace("window + retrieved", "retrieved + window"),
        JOIN.replace(", edit)", ")"),
        JOIN.replace(".text not in [m.text for m in window]", " not in window"),
        JOIN.replace("[m.text for m in window]", "' '.join(m.text for m in window)"),
        JOIN.replace(
            "hit.message.text not in [m.text for m in window]",
            "not any(m.text in hit.message.text for m in window)",
        ),
    ],
    "15.4": [
        TURN.replace("max_tokens * 0.2", "max_tokens * 0.6"),  # a sliding window
        TURN.replace("text, max_tokens, facts", "text, 2 * max_tokens, facts"),
        TURN.replace("search(archive, text)", "[]"),
        TURN.replace(", facts.update_text", ""),
        TURN.replace("notes_tier(facts.current", "notes_tier({}"),
        TURN.replace('facts.current, saved["summary"]', 'facts.current, ""'),
        TURN.replace('saved["summary"], leaving', 'saved["summary"], leaving[-2:]'),
        TURN.replace('summariser, saved["summary"]', 'summariser, ""'),
        TURN.replace("*memory,", "*memory[-1:], *memory[:-1],"),  # retrieved turns first
        # The window's start is kept in the process, and not with the thread.
        "starts = {}"
        + TURN.replace('saved["start"] +=', "starts[max_tokens] +=").replace(
            'saved["start"]', "starts.setdefault(max_tokens, 0)"
        ),
    ],
}
