"""A server on loopback that stands before the test cluster and misbehaves on request."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def faulty(upstream, fault):
    """Yields a URL. `upstream` answers each GET, unless `fault(handler)` does and returns True."""
    released = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not fault(self):
                reply = upstream(self.path)
                self.answer(reply.status, reply.data)

        def do_POST(self):
            if not fault(self):
                self.answer(501)

        def answer(self, status, body=b"{}", headers=None, length=None):
            self.send_response(status)
            for name, value in {"Content-Length": length or len(body), **(headers or {})}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
            return True

        def hang(self, seconds=60):
            released.wait(seconds)
            return True

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            released.set()
            server.shutdown()
