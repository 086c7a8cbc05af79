WRONG = {
    "12.1": ["reused_after_correction = 1920", "reused_after_correction = 1200"],
    "12.2": [
        """
def prompt_bill(replies, price, cached_price):
    usages = [reply.usage_metadata for reply in replies]
    cached = sum(u.get("input_token_details", {}).get("cache_read", 0) for u in usages)
    return (sum(u["input_tokens"] for u in usages) * price + cached * cached_price) / 1e6
""",
        """
def prompt_bill(replies, price, cached_price):
    usages = [reply.usage_metadata for reply in replies]
    cached = sum(u["input_token_details"]["cache_read"] for u in usages)
    return ((sum(u["input_tokens"] for u in usages) - cached) * price + cached * cached_price) / 1e6
""",
    ],
    "12.3": [
        """
def stream_to_page(agent, text):
    for piece, metadata in list(agent.stream({"messages": [text]}, stream_mode="messages")):
        if metadata["langgraph_node"] == "model":
            yield piece.text
""",
        """
def stream_to_page(agent, text):
    first, *rest = agent.invoke({"messages": [text]})["messages"][-1].text.split(" ")
    yield from [first, *(" " + word for word in rest)]
""",
        """
def stream_to_page(agent, text):
    for piece, metadata in agent.stream({"messages": [text]}, stream_mode="messages"):
        if piece.type == "AIMessageChunk":
            yield piece.text
""",
        """
def stream_to_page(agent, text):
    for piece, metadata in agent.stream({"messages": [text]}, stream_mode="messages"):
        if metadata["langgraph_node"] != "tools":
            yield piece.text
""",
        """
def stream_to_page(agent, text):
    yield agent.invoke({"messages": [text]})["messages"][-1].text
""",
    ],
    "12.4": [
        """
def steady_window(history, max_tokens):
    turns = split_turns(history)
    while sum(map(count_tokens, turns)) > max_tokens:
        turns = turns[3:]
    return [message for turn in turns for message in turn]
""",
        """
def steady_window(history, max_tokens):
    turns = split_turns(history)
    if count_tokens(history) > max_tokens:
        while sum(map(count_tokens, turns)) > max_tokens / 2:
            turns.pop(0)
    return [message for turn in turns for message in turn]
""",
        """
def steady_window(history, max_tokens):
    while count_tokens(history) > max_tokens:
        history = history[15:]
    return history
""",
        """
def steady_window(history, max_tokens):
    turns = split_turns(history)
    return [message for turn in turns[10 * max(0, len(turns) // 10 - 1) :] for message in turn]
""",
    ],
}
