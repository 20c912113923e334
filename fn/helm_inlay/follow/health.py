"""The health endpoint answers the kubelet's probes, and tells nothing else."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

from helm_inlay.model.errors import InlayError


def serve_health(address: str, probes: dict[str, Callable[[], bool]]) -> None:
    """Serve each probe at its path, in the background. `address` is `[HOST]:PORT`."""
    host, colon, port = address.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise InlayError(f"--health {address!r} is not [HOST]:PORT", remedy="write it as :8080")

    class Handler(BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            probe = probes.get(self.path)
            self.send_response_only(404 if not probe else 200 if probe() else 503)
            self.send_header("Content-Length", "0")
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    class Server(ThreadingTCPServer):  # `HTTPServer` would look its own name up in the DNS.
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        allow_reuse_address = daemon_threads = True

        def handle_error(self, *_: object) -> None:
            pass

    try:
        server = Server((host.strip("[]"), int(port)), Handler)
    except OSError as error:
        raise InlayError(f"cannot listen on {address}: {error.strerror}") from None
    threading.Thread(target=server.serve_forever, args=(3600,), daemon=True).start()
