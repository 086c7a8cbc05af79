"""Counting calls and tokens on the wire, so that those of a lesson's child processes count too."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx


@contextmanager
def meter(address: str) -> Iterator[tuple[str, list[dict[str, int]]]]:
    """Yield an address that forwards to `address`, and a list that gains each call's usage."""
    usages: list[dict[str, int]] = []

    class Forward(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            response = httpx.post(
                address + self.path.removeprefix("/v1"),
                content=self.rfile.read(int(self.headers["Content-Length"])),
                headers={"Content-Type": "application/json"},
                timeout=None,
                trust_env=False,
            )
            usages.append(_usage(response) if response.is_success else {})
            self.send_response(response.status_code)
            self.send_header("Content-Type", response.headers["Content-Type"])
            self.end_headers()
            self.wfile.write(response.content)

        def log_message(self, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}/v1", usages
        finally:
            proxy.shutdown()


def _usage(response: httpx.Response) -> dict[str, int]:
    if "event-stream" in response.headers["Content-Type"]:
        lines = response.content.splitlines()
        events = [json.loads(line[5:]) for line in lines if line.startswith(b"data: {")]
    else:
        events = [response.json()]
    return next((event["usage"] for event in reversed(events) if event.get("usage")), {})
