"""Fixtures for the tests that need a database server."""

import os

import pytest


@pytest.fixture(scope="session")
def server_url():
    """Look up the URL of `postgres`, `redis` or `mongodb`. Without one: skip, or in CI fail."""

    def find(server):
        name = f"TEST_{server.upper()}_URL"
        if not os.environ.get(name):
            stop = pytest.fail if os.environ.get("REQUIRE_SERVERS") else pytest.skip
            stop(f"needs a {server} server: set {name} (see docs/servers.md)")
        return os.environ[name]

    return find
