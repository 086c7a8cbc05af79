WRONG = {
    "06.1": ["messages_in_resent_thread = 8", "messages_in_resent_thread = 16"],
    "06.2": [
        """
def press_button(agent, config, label):
    state = agent.invoke({"messages": [BUTTONS[label].model_copy()]}, config)
    return state["messages"][-1].text
""",
        """
def press_button(agent, config, label):
    agent.checkpointer.delete_thread(config["configurable"]["thread_id"])
    return agent.invoke({"messages": [BUTTONS[label]]}, config)["messages"][-1].text
""",
        """
def press_button(agent, config, label):
    return agent.invoke({"messages": [HumanMessage(label)]}, config)["messages"][-1].text
""",
        """
from uuid import uuid4

def press_button(agent, config, label):
    BUTTONS[label].id = str(uuid4())
    return agent.invoke({"messages": [BUTTONS[label]]}, config)["messages"][-1].text
""",
    ],
    "06.3": [
        """
def undo_last_turn(agent, config):
    messages = agent.get_state(config).values.get("messages", [])
    if messages:
        agent.update_state(config, {"messages": [RemoveMessage(id=m.id) for m in messages[-2:]]})
""",
        """
def undo_last_turn(agent, config):
    messages = agent.get_state(config).values.get("messages", [])
    starts = [i for i, m in enumerate(messages) if m.type == "human"]
    if starts:
        agent.update_state(config, {"messages": messages[: starts[-1]]})
""",
        """
def undo_last_turn(agent, config):
    messages = agent.get_state(config).values["messages"]
    start = max(i for i, m in enumerate(messages) if m.type == "human")
    agent.update_state(config, {"messages": [RemoveMessage(id=m.id) for m in messages[start:]]})
""",
    ],
    "06.4": [
        """
def spare_the_summary(request, handler):
    summary = [m for m in request.messages if m.additional_kwargs.get("lc_source")]
    recent = trim_history([request.system_message, *request.messages[len(summary) :]], 200)[1:]
    return handler(request.override(messages=[*summary, *recent]))
""",
        """
def spare_the_summary(request, handler):
    first, *rest = request.messages
    recent = trim_history(rest, 200 - count_tokens([request.system_message, first]))
    return handler(request.override(messages=[first, *recent]))
""",
        """
def spare_the_summary(request, handler):
    prompt = trim_history([request.system_message, *request.messages], 200)
    return handler(request.override(messages=prompt[1:]))
""",
    ],
}
