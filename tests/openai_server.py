"""A server on loopback that speaks OpenAI's chat API, so that tests drive the real `ChatOpenAI`.

    with OpenAIServer() as server:
        server.use(monkeypatch)                # get_model() now talks to this server
        server.script += [Reply("Hello."), Failure(429)]
        ...
        assert server.requests[-1].roles == ["system", "user"]

Once the script runs out, the offline model writes the replies, so whole conversations work: it
answers, summarises, calls tools, and refuses what a provider refuses.
"""

import json
import re
import socket
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_core.exceptions import ContextOverflowError, ModelInvalidRequestError

from memory_course import count_tokens
from memory_course.models import OfflineModel
from memory_course.models.settings import MODEL, SUMMARY_MODEL

KEY = "not-a-real-key-0123456789"


@dataclass
class Reply:
    text: str = ""
    tool_calls: list[dict] = field(default_factory=list)  # each has `id`, `name` and `args`
    cached_tokens: int = 0


@dataclass
class Failure:
    status: int
    message: str = "Refused the key {key}"  # real servers echo the key too
    code: str | None = None


@dataclass
class Request:
    body: dict
    key: str

    @property
    def roles(self):
        return [message["role"] for message in self.body["messages"]]

    @property
    def contents(self):
        return [message["content"] for message in self.body["messages"]]


class OpenAIServer(ThreadingHTTPServer):
    """`script` is used up in order, and `failure`, while set, answers every request.

    The client tries a 429 or a 5xx three times, so one in the script is a passing fault.
    """

    def __init__(self, context_limit=128_000):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.model = OfflineModel(context_limit=context_limit)
        self.requests: list[Request] = []
        self.script: list[Reply | Failure] = []
        self.failure: Failure | None = None
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    @property
    def environment(self):
        """The variables that put this process, or a child, in live mode against this server."""
        name = "openai:test-model"
        return {
            MODEL: name,
            SUMMARY_MODEL: name,
            "OPENAI_BASE_URL": self.url,
            "OPENAI_API_KEY": KEY,
        }

    def use(self, monkeypatch):
        for name, value in self.environment.items():
            monkeypatch.setenv(name, value)

    def answer(self, request):
        with self.lock:
            self.requests.append(request)
            if self.failure or self.script:
                return self.failure or self.script.pop(0)
        choice = request.body.get("tool_choice")
        try:
            reply = self.model.invoke(
                request.body["messages"],
                tools=request.body.get("tools"),
                tool_choice=choice["function"]["name"] if isinstance(choice, dict) else choice,
            )
        except ContextOverflowError as error:
            return Failure(400, str(error), "context_length_exceeded")
        except ModelInvalidRequestError as error:
            return Failure(400, str(error))
        return Reply(reply.text, reply.tool_calls)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(body, self.headers.get("Authorization", "").removeprefix("Bearer "))
        known = self.path == "/v1/chat/completions"
        answer = self.server.answer(request) if known else Failure(404, "No such path")
        if isinstance(answer, Failure):
            error = {"message": answer.message.replace("{key}", request.key), "code": answer.code}
            self.send(answer.status, "application/json", json.dumps({"error": error}))
        elif body.get("stream"):
            events = [*map(json.dumps, chunks(body, answer)), "[DONE]"]
            self.send(200, "text/event-stream", "".join(f"data: {e}\n\n" for e in events))
        else:
            self.send(200, "application/json", json.dumps(completion(body, answer)))

    def send(self, status, content_type, text):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text)))
        self.send_header("Retry-After-Ms", "1")  # so that the client's retries take no time
        self.end_headers()
        self.wfile.write(text.encode("ascii"))

    def log_message(self, *args):
        pass


def completion(body, reply):
    message = {"role": "assistant", "content": reply.text}
    if reply.tool_calls:
        message["tool_calls"] = [
            {
                "id": call["id"],
                "type": "function",
                "function": {"name": call["name"], "arguments": json.dumps(call["args"])},
            }
            for call in reply.tool_calls
        ]
    finish = "tool_calls" if reply.tool_calls else "stop"
    read, written = count_tokens(body["messages"]), count_tokens(reply.text)
    return {
        "id": f"chatcmpl-{uuid.uuid4().hex}",  # an agent replaces a message whose id repeats
        "object": "chat.completion",
        "created": 0,
        "model": body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
            "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
        },
    }


def chunks(body, reply):
    """The completion as a stream: a word at a time, and each call's arguments in two pieces."""
    whole = completion(body, reply) | {"object": "chat.completion.chunk"}
    [choice] = whole["choices"]
    deltas = [{"role": "assistant", "content": ""}]
    deltas += [{"content": word} for word in re.findall(r"\S+\s*|\s+", reply.text)]
    for index, call in enumerate(choice["message"].get("tool_calls", [])):
        arguments = call["function"]["arguments"]
        start = call | {"function": call["function"] | {"arguments": arguments[:5]}}
        for piece in (start, {"function": {"arguments": arguments[5:]}}):
            deltas.append({"tool_calls": [piece | {"index": index}]})
    for delta in [*deltas, {}]:
        finish = None if delta else choice["finish_reason"]
        yield whole | {
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
            "usage": None,
        }
    if body.get("stream_options", {}).get("include_usage"):
        yield whole | {"choices": []}


def closed_url():
    """The address of a loopback port on which nothing listens."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
