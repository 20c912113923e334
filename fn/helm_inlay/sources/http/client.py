"""The HTTP client fetches from registries and chart repositories, and follows their redirects."""

from __future__ import annotations

import hashlib
import io
import json
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple
from urllib.parse import urljoin

import urllib3
from urllib3 import exceptions

from helm_inlay import __version__
from helm_inlay.model import limits
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.http import network
from helm_inlay.sources.http.pool import ConnectionPool
from helm_inlay.sources.http.proxy import proxy_for
from helm_inlay.sources.http.reachable import ReachableServers
from helm_inlay.sources.http.tls import TlsFiles

_REDIRECTS = 10
_PORTS = {"http": 80, "https": 443}


class NoTlsError(InlayError):
    """The server does not speak TLS at all."""


class Access(NamedTuple):
    """These are the credentials for one origin. A redirect to another origin gets none of them."""

    origin: str = ""
    authorization: str = ""
    tls: TlsFiles = TlsFiles()


class Reply(NamedTuple):
    """A reply is an answer whose body is still to be read. `url` is where any redirects ended."""

    url: str
    response: urllib3.BaseHTTPResponse

    @property
    def status(self) -> int:
        return self.response.status

    def header(self, name: str) -> str:
        return self.response.headers.get(name, "")

    def save(self, file: IO[bytes], limit: int = limits.SOURCE_BYTES, *, raw: bool = False) -> str:
        """Write the body to `file`, rewind that, and return the body's SHA-256.

        `raw` ignores Content-Encoding. Some servers say that a .tgz is gzip-encoded, and decoding
        it would change its digest.
        """
        digest = hashlib.sha256()
        with self.response, _as_inlay_errors(self.url):
            for chunk in self.response.stream(limits.MIB, decode_content=not raw):
                digest.update(chunk)
                if file.write(chunk) and file.tell() > limit:
                    raise InlayError(f"it is larger than {limit // limits.MIB} MiB")
        file.seek(0)
        return digest.hexdigest()

    def content(self) -> bytes:
        self.save(buffer := io.BytesIO(), limits.FILE_BYTES)
        return buffer.getvalue()

    def discard(self) -> None:
        self.response.close()


class HttpClient:
    """The client sends requests and keeps their connections open. Threads may share it."""

    def __init__(self, reach: ReachableServers) -> None:
        self.reach = reach
        self._lock = threading.Lock()
        self._pools: dict[tuple[str, TlsFiles], ConnectionPool] = {}

    def request(
        self, url: str, access: Access, headers: dict[str, str] | None = None, form: str = ""
    ) -> Reply:
        """Send a GET and follow its redirects or, with `form`, send a POST and follow none."""
        for _ in range(_REDIRECTS):
            origin = origin_of(url)
            allowed = access if origin == access.origin else Access()
            sent = {"User-Agent": f"helm-inlay/{__version__}", **(headers or {})}
            if allowed.authorization:
                sent["Authorization"] = allowed.authorization
            if form:
                sent["Content-Type"] = "application/x-www-form-urlencoded"
            with self.reach.visit(origin), _as_inlay_errors(url):
                response = self._pool(origin, allowed.tls).send(
                    network.without_credentials(url), sent, form, stream=True, connect_retries=1
                )
            location = response.get_redirect_location()
            if form or not location:
                return Reply(url, response)
            response.close()
            with _as_inlay_errors(url):
                url = urljoin(url, location)
        raise InlayError(f"{origin} redirects more than {_REDIRECTS} times")

    def _pool(self, origin: str, tls: TlsFiles) -> ConnectionPool:
        proxy = proxy_for(origin)
        with self._lock:
            if (proxy, tls) not in self._pools:
                self._pools[proxy, tls] = ConnectionPool(proxy, tls.load())
            return self._pools[proxy, tls]


def origin_of(url: str) -> str:
    """Return `scheme://host:port`. urllib3 parses it, so that it is where a request really goes."""
    with _as_inlay_errors(""):
        parts = urllib3.util.parse_url(url)
    if parts.scheme not in _PORTS or not parts.host:
        raise InlayError(f"{url!r} is not an http:// or https:// URL")
    return f"{parts.scheme}://{parts.host}:{parts.port or _PORTS[parts.scheme]}"


def is_loopback(host: str) -> bool:
    return host in ("localhost", "127.0.0.1", "[::1]") or host.startswith(
        ("localhost:", "127.0.0.1:", "[::1]:")
    )


def json_map(content: bytes | str, subject: str) -> Map:
    try:
        if isinstance(data := json.loads(content), dict):
            return data
    except (ValueError, RecursionError):
        pass
    raise InlayError(f"{subject} is not a JSON object")


@contextmanager
def _as_inlay_errors(url: str) -> Iterator[None]:
    """Translate urllib3's errors. Only the origin is named, as a query often holds a signature."""
    try:
        yield
    except (exceptions.LocationValueError, ValueError):
        raise InlayError("a URL or a credential is malformed") from None
    except exceptions.HTTPError as error:
        cause = error.reason if isinstance(error, exceptions.MaxRetryError) else error
        origin = origin_of(url)
        if isinstance(cause, exceptions.SSLError):
            if isinstance(cause.args[0], ssl.SSLCertVerificationError):
                raise InlayError(
                    f"the certificate of {origin} is refused: {cause.args[0].verify_message}",
                    remedy="name its authority in SSL_CERT_FILE",
                ) from None
            raise NoTlsError(f"TLS with {origin} fails: {cause}") from None
        if isinstance(cause, exceptions.NewConnectionError | exceptions.ProxyError):
            raise network.UnreachableError(
                f"cannot connect to {origin}", remedy="check the address and the connection"
            ) from None
        if isinstance(cause, exceptions.TimeoutError):
            raise network.UnreachableError(
                f"{origin} timed out", remedy=network.CHECK_CONNECTION
            ) from None
        raise InlayError(f"{origin} broke off its answer", remedy="try again") from None
