"""HTTP for registries and chart repositories: timeouts, proxies, and who gets a password."""

from __future__ import annotations

import base64
import hashlib
import io
import json
import ssl
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple
from urllib.parse import unquote, urljoin

import urllib3
from urllib3 import exceptions

from helm_inlay import __version__
from helm_inlay.model import limits
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.http import network
from helm_inlay.sources.http.reachable import ReachableServers

_REDIRECTS = 10
_PORTS = {"http": 80, "https": 443}


class NoTlsError(InlayError):
    """The server does not speak TLS at all."""


class Tls(NamedTuple):
    """Files, beyond the system's authorities."""

    authority: str = ""
    certificate: str = ""
    key: str = ""
    is_unverified: bool = False


class Access(NamedTuple):
    """What is shown to one origin, and to no other."""

    origin: str = ""
    authorization: str = ""
    tls: Tls = Tls()


class Reply(NamedTuple):
    """An answer from `url`, where any redirects ended, whose body is still to be read."""

    url: str
    response: urllib3.BaseHTTPResponse

    @property
    def status(self) -> int:
        return self.response.status

    def header(self, name: str) -> str:
        return self.response.headers.get(name, "")

    def save(self, file: IO[bytes], limit: int = limits.SOURCE_BYTES, *, raw: bool = False) -> str:
        """Returns the body's SHA-256, with `file` rewound. Servers call a .tgz gzip-encoded."""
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


class Web:
    """Safe to share between threads."""

    def __init__(self, reach: ReachableServers) -> None:
        self.reach = reach
        self._lock = threading.Lock()
        self._pools: dict[tuple[str, Tls], urllib3.PoolManager] = {}

    def request(
        self, url: str, access: Access, headers: dict[str, str] | None = None, form: str = ""
    ) -> Reply:
        """A GET that follows redirects, or with `form` a POST that follows none."""
        for _ in range(_REDIRECTS):
            origin = origin_of(url)
            shown = access if origin == access.origin else Access()
            sent = {"User-Agent": f"helm-inlay/{__version__}", **(headers or {})}
            if shown.authorization:
                sent["Authorization"] = shown.authorization
            if form:
                sent["Content-Type"] = "application/x-www-form-urlencoded"
            with self.reach.visit(origin), _as_inlay_errors(url):
                response = self._pool(origin, shown.tls).urlopen(
                    "POST" if form else "GET",
                    network.without_credentials(url),
                    body=form or None,
                    headers=sent,
                    redirect=False,
                    preload_content=False,
                    timeout=network.timeout(),
                    retries=network.retry_policy().new(connect=1),
                )
            location = response.get_redirect_location()
            if form or not location:
                return Reply(url, response)
            response.close()
            with _as_inlay_errors(url):
                url = urljoin(url, location)
        raise InlayError(f"{origin} redirects more than {_REDIRECTS} times")

    def _pool(self, origin: str, tls: Tls) -> urllib3.PoolManager:
        scheme, _, host = origin.partition("://")
        proxy = urllib.request.getproxies().get(scheme, "")
        if is_loopback(host) or urllib.request.proxy_bypass(host):
            proxy = ""
        with self._lock:
            if (proxy, tls) not in self._pools:
                self._pools[proxy, tls] = _connect(proxy, tls)
            return self._pools[proxy, tls]


def origin_of(url: str) -> str:
    """`scheme://host:port`, as the library that connects reads it."""
    with _as_inlay_errors(""):
        parts = urllib3.util.parse_url(url)
    if parts.scheme not in _PORTS or not parts.host:
        raise InlayError(f"{url!r} is not an http:// or https:// URL")
    return f"{parts.scheme}://{parts.host}:{parts.port or _PORTS[parts.scheme]}"


def is_loopback(host: str) -> bool:
    return host in ("localhost", "127.0.0.1", "[::1]") or host.startswith(
        ("localhost:", "127.0.0.1:", "[::1]:")
    )


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def login_in(url: str) -> str:
    """The authorization that a URL's own `user:password@` stands for, or nothing."""
    user, _, password = (urllib3.util.parse_url(url).auth or "").partition(":")
    return user and basic(unquote(user), unquote(password))


def json_map(content: bytes | str, subject: str) -> Map:
    try:
        if isinstance(data := json.loads(content), dict):
            return data
    except (ValueError, RecursionError):
        pass
    raise InlayError(f"{subject} is not a JSON object")


def _connect(proxy: str, tls: Tls) -> urllib3.PoolManager:
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 refuses CAs that Go accepts
    if tls.authority:
        context.load_verify_locations(tls.authority)
    if tls.certificate:
        context.load_cert_chain(tls.certificate, tls.key or None, password="")
    if tls.is_unverified:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    options: Map = {"ssl_context": context, "maxsize": 8, "num_pools": 64}
    if not proxy:
        return urllib3.PoolManager(**options)
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    if proxy.startswith("socks"):
        raise InlayError("a SOCKS proxy is not supported", remedy="set HTTPS_PROXY to an HTTP one")
    headers = {"Proxy-Authorization": login} if (login := login_in(proxy)) else {}
    return urllib3.ProxyManager(
        network.without_credentials(proxy), proxy_headers=headers, **options
    )


@contextmanager
def _as_inlay_errors(url: str) -> Iterator[None]:
    """Messages name only the origin: a redirect's query is often a signature."""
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
