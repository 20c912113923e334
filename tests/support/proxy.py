"""Servers on loopback that stand before the test cluster: a faulty one, and proxies."""

import select
import socket
import socketserver
import threading
from contextlib import contextmanager
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def faulty(upstream, fault, tls=None):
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

    with _serving(Handler, tls) as port:
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{port}"
        finally:
            released.set()


@contextmanager
def tunnel(port, tls=None):
    """A SOCKS5 and HTTP proxy that leads only to `port` on loopback, whatever it is asked for.

    Yields its host and port, and a list that gets each host asked for, with the login.
    """
    asked = []

    class Handler(socketserver.StreamRequestHandler):
        rbufsize = 0

        def handle(self):
            asked.append(self.socks() if self.rfile.read(1) == b"\5" else self.connect())
            with socket.create_connection(("127.0.0.1", port)) as far:
                other = {far: self.connection, self.connection: far}
                while True:
                    for end in select.select(list(other), [], [])[0]:
                        if not (data := end.recv(1 << 16)):
                            return
                        other[end].sendall(data)

        def counted(self):
            return self.rfile.read(self.rfile.read(1)[0])

        def socks(self):
            login = None
            if 2 in self.counted():
                self.wfile.write(b"\5\2")
                self.rfile.read(1)
                login = self.counted(), self.counted()
                self.wfile.write(b"\1\0")
            else:
                self.wfile.write(b"\5\0")
            by_name = self.rfile.read(4)[3] == 3
            host = self.counted().decode() if by_name else socket.inet_ntoa(self.rfile.read(4))
            self.rfile.read(2)
            self.wfile.write(b"\5\0\0\1" + bytes(6))
            return host, login

        def connect(self):
            host = self.rfile.readline().split()[1].decode().rpartition(":")[0]
            login = parse_headers(self.rfile)["Proxy-Authorization"]
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return host, login

    with _serving(Handler, tls) as own:
        yield f"127.0.0.1:{own}", asked


@contextmanager
def _serving(handler, tls):
    class Server(ThreadingHTTPServer):
        request_queue_size = 64

        def handle_error(self, *_):
            pass  # clients hang up, and refuse certificates

    with Server(("127.0.0.1", 0), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()
