WRONG = {
    "13.1": ['readable_on_tuesday = {"name"}', 'readable_on_tuesday = {"address"}'],
    "13.2": [
        """
def clean_tool_call(request, handler):
    result = handler(request)
    return result.model_copy(update={"content": redact(result.text)})
""",
        """
def clean_tool_call(request, handler):
    result = handler(request)
    if isinstance(result.content, str):
        result.content = redact(result.content)
    if isinstance(result.artifact, dict):
        result.artifact = {
            key: redact(item) if isinstance(item, str) else item
            for key, item in result.artifact.items()
        }
    return result
""",
        """
def clean_tool_call(request, handler):
    from memory_course.memory.redaction import redact_message
    return redact_message(handler(request)).model_copy(update={"artifact": None})
""",
        *(
            f"""
def clean_tool_call(request, handler):
    from langchain_core.messages import ToolMessage
    from memory_course.memory.redaction import redact_message
    m = redact_message(handler(request))
    return ToolMessage(m.content, artifact=m.artifact, tool_call_id=m.tool_call_id, {kept})
"""
            for kept in ("name=m.name", "name=m.name, id=m.id", "name=m.name, status=m.status")
        ),
    ],
    "13.3": [
        """
def erase_customer(saver, store, user_id):
    for thread_id in {saved.config["configurable"]["thread_id"] for saved in saver.list(None)}:
        if thread_id.startswith(f"{user_id}:"):
            saver.delete_thread(thread_id)
    for item in store.search(("facts", user_id), limit=1000):
        store.delete(item.namespace, item.key)
""",
        """
def erase_customer(saver, store, user_id):
    for thread_id in {saved.config["configurable"]["thread_id"] for saved in saver.list(None)}:
        if thread_id.rsplit(":", 1)[0] == user_id:
            saver.delete_thread(thread_id)
    while items := store.search(("facts", user_id)):
        for item in items:
            store.delete(item.namespace, item.key)
""",
        """
def erase_customer(saver, store, user_id):
    for thread_id in {saved.config["configurable"]["thread_id"] for saved in saver.list(None)}:
        if thread_id.startswith(f"{user_id}:"):
            saver.delete_thread(thread_id)
    offset = 0
    while items := store.search(("facts", user_id), offset=offset):
        offset += len(items)
        for item in items:
            store.delete(item.namespace, item.key)
""",
        """
def erase_customer(saver, store, user_id):
    for thread_id in {saved.config["configurable"]["thread_id"] for saved in saver.list(None)}:
        if f"{user_id}:" in thread_id:
            saver.delete_thread(thread_id)
    while items := store.search(("facts", user_id)):
        for item in items:
            store.delete(item.namespace, item.key)
""",
    ],
    "13.4": [
        """
def redact_stream(pieces):
    held = ""
    for piece in pieces:
        held += piece
        safe = len(held.rstrip("0123456789 -"))
        yield redact(held[:safe])
        held = held[safe:]
    yield redact(held)
""",
        """
def redact_stream(pieces):
    for piece in pieces:
        yield redact(piece)
""",
        """
def redact_stream(pieces):
    yield redact("".join(pieces))
""",
        """
def redact_stream(pieces):
    held = ""
    for piece in pieces:
        for character in piece:
            held += character
            if character.isalpha():
                yield redact(held)
                held = ""
""",
    ],
}
