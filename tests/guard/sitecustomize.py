"""Refuse any connection that would leave this machine.

The tests put this folder on PYTHONPATH, so Python loads it in every kernel and worker. Attempts
are also logged, so that one whose error is swallowed still fails the run.
"""

import ipaddress
import os
import sys
from pathlib import Path


def is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost")
    return address.is_loopback or address.is_unspecified


def guard(event, args):
    if event in ("socket.connect", "socket.sendto") and isinstance(args[1], tuple):
        host = args[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = args[0]
    else:
        return
    if not is_local(host):
        with Path(os.environ["NETWORK_ATTEMPTS"]).open("a", encoding="utf-8") as log:
            log.write(f"{host}\n")
        raise ConnectionRefusedError(f"The tests are offline, but something tried to reach {host}")


sys.addaudithook(guard)
