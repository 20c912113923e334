"""This module picks a server's proxy as Go does, and so as Helm, Flux and kubectl do.

Python's own rules for NO_PROXY know no address ranges, and read a leading dot differently. These
are Go's:

    example.com       example.com and all names below it
    .example.com      only the names below it
    example.com:8443  the same as the first, but only on that port
    10.0.0.0/8        a server that is named by an address in that range
    *                 every server
"""

from __future__ import annotations

import os
import re
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit


def proxy_for(url: str) -> str:
    """Return the URL of the proxy that the environment names for `url`, or "" to go direct."""
    server = urlsplit(url)
    proxy = _variable(f"{server.scheme}_proxy")
    host, port = server.hostname or "", server.port or (443 if server.scheme == "https" else 80)
    exempt = ["127.0.0.0/8", "::1", *_variable("no_proxy").lower().split(",")]
    if not proxy or host == "localhost" or any(_covers(e.strip(), host, port) for e in exempt):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _covers(entry: str, host: str, port: int) -> bool:
    """Say whether one entry of NO_PROXY exempts the server."""
    if entry == "*":
        return True
    if with_port := re.fullmatch(r"(?:\[(.*)\]|([^:]*)):([0-9]+)", entry):
        if int(with_port[3]) != port:
            return False
        entry = with_port[1] or with_port[2] or ""
    try:
        address = ip_address(host)
    except ValueError:
        if entry.startswith((".", "*.")):
            return host.endswith(entry.removeprefix("*"))
        return bool(entry) and f".{host}".endswith(f".{entry}")
    try:
        return address in ip_network(entry, strict=False)
    except ValueError:
        return False
