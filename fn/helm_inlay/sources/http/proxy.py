"""The proxy through which kubectl would reach a cluster."""

from __future__ import annotations

import os
import re
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from helm_inlay.sources.kube.context import Context


def proxy_for(context: Context) -> str:
    """Its URL, or nothing."""
    if named := context.cluster.text("proxy-url"):
        return named
    server = urlsplit(context.server)
    proxy = _variable(f"{server.scheme}_proxy")
    host, port = server.hostname or "", server.port or (443 if context.is_secure else 80)
    exempt = ["127.0.0.0/8", "::1", *_variable("no_proxy").lower().split(",")]
    if not proxy or host == "localhost" or any(_covers(e.strip(), host, port) for e in exempt):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _covers(entry: str, host: str, port: int) -> bool:
    """Go's rules for NO_PROXY. Python's own know no networks, and read a leading dot otherwise."""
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
