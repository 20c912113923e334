"""This is a small client for an OCI registry, which reads tags, manifests and layers."""

from __future__ import annotations

import hashlib
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import urlencode

from helm_inlay.files.archive import untar
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import items
from helm_inlay.sources.flux.docker_login import HUB, HUB_NAMES, Login, docker_config, find_login
from helm_inlay.sources.http.client import (
    Access,
    HttpClient,
    NoTlsError,
    Reply,
    is_loopback,
    json_map,
    origin_of,
)
from helm_inlay.sources.http.credentials import basic
from helm_inlay.sources.http.network import UnreachableError

DIGEST = r"sha256:[0-9a-f]{64}"
_MANIFESTS = (
    "application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.oci.image.index.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json, "
    "application/vnd.docker.distribution.manifest.list.v2+json"
)
_PLATFORM = {"os": "linux", "architecture": "amd64"}  # Flux picks this, whatever it runs on.
_MOST_PAGES = 1000


class Registry:
    """This client reads one repository of a registry, and logs in when it is asked to.

    `logins` are files in Docker's format, which are searched before Docker's own.
    """

    def __init__(
        self, url: str, web: HttpClient, *, insecure: bool = False, logins: Sequence[Path] = ()
    ) -> None:
        match = re.fullmatch(r"oci://([\w.:\[\]-]+)/([a-z0-9]+(?:[._/-]+[a-z0-9]+)*)", url)
        if not match:
            raise InlayError("its url must look like oci://HOST/NAME, with the tag in `ref`")
        self.host, self.name = match.groups()
        if self.host in HUB_NAMES:
            self.host, self.name = HUB, self.name if "/" in self.name else f"library/{self.name}"
        self._web = web
        self._logins = logins
        self._may_be_plain = insecure or is_loopback(self.host)  # Flux's client does the same.
        self._scheme = "https"
        self._authorization = ""
        self._advice = "log in with `docker login`"

    def tags(self) -> list[str]:
        tags: list[str] = []
        query = "n=1000"
        for _ in range(_MOST_PAGES):
            reply = self._get(f"tags/list?{query}")
            tags += items(json_map(reply.content(), "the list of tags"), "tags", str)
            link = re.search(r"""<[^>?]*\?([^>]+)>\s*;\s*rel=["']?next""", reply.header("Link"))
            if not link:
                return tags
            query = link[1]
        raise InlayError("the registry's list of tags has no end")

    def layer(self, reference: str, media_types: Sequence[str]) -> str:
        """The digest of the first layer of one of these types, or of any if none is given."""
        manifest = self._manifest(reference)
        if "manifests" in manifest:
            for image in items(manifest, "manifests", dict):
                platform = image.get("platform") or _PLATFORM
                if isinstance(platform, dict) and _PLATFORM.items() <= platform.items():
                    return self.layer(_digest_of(image), media_types)
            raise InlayError("the index has no image for linux/amd64, which Flux would take")
        for layer in items(manifest, "layers", dict):
            if not media_types or layer.get("mediaType") in media_types:
                return _digest_of(layer)
        raise InlayError(" ".join(("the artifact has no layer", *media_types[:1])))

    def unpack(self, digest: str, folder: Path) -> Map:
        with tempfile.TemporaryFile(dir=folder.parent) as blob:
            if f"sha256:{self._get(f'blobs/{digest}').save(blob, raw=True)}" != digest:
                raise InlayError("the layer does not match its digest")
            return {"topFiles": untar(blob, folder)}

    def _manifest(self, reference: str) -> Map:
        if not re.fullmatch(rf"{DIGEST}|\w[\w.-]*", reference, re.ASCII):
            raise InlayError(f"{reference!r} is not a tag or a sha256 digest")
        content = self._get(f"manifests/{reference}").content()
        if ":" in reference and f"sha256:{hashlib.sha256(content).hexdigest()}" != reference:
            raise InlayError("the manifest does not match its digest")
        return json_map(content, "the manifest")

    @property
    def _origin(self) -> str:
        return origin_of(f"{self._scheme}://{self.host}")

    def _get(self, path: str) -> Reply:
        reply = self._send(path)
        # The login is never sent to a server that we were only redirected to.
        if reply.status == 401 and origin_of(reply.url) == self._origin:
            reply.discard()
            self._authorization = self._authorization_for(reply.header("WWW-Authenticate"))
            reply = self._send(path) if self._authorization else reply
        return self._require_ok(reply, f"{self.name}/{path.partition('?')[0]}")

    def _require_ok(self, reply: Reply, subject: str) -> Reply:
        if reply.status != 200:
            reply.discard()
            raise InlayError(
                f"the registry answers HTTP {reply.status} for {subject}",
                remedy=self._advice if reply.status in (401, 403) else "",
            )
        return reply

    def _send(self, path: str) -> Reply:
        """Only the first request may fall back from HTTPS to HTTP, and only if that is allowed."""
        url = f"{self._scheme}://{self.host}/v2/{self.name}/{path}"
        may_fall_back, self._may_be_plain = self._may_be_plain, False
        try:
            access = Access(self._origin, self._authorization)
            return self._web.request(url, access, {"Accept": _MANIFESTS})
        except (NoTlsError, UnreachableError) as error:
            is_same_port = re.search(r":\d+$", self.host)
            if not may_fall_back or (is_same_port and isinstance(error, UnreachableError)):
                raise
        self._scheme = "http"
        return self._send(path)

    def _authorization_for(self, header: str) -> str:
        try:
            login = find_login(self.host, self.name, [*self._logins, docker_config()])
        except InlayError as error:  # Go on, since a public repository needs no login.
            login, self._advice = Login(), error.reason
        if login.registry_token:
            return f"Bearer {login.registry_token}"
        given = _challenges(header).get("bearer")
        if given is None:
            return login.user and basic(login.user, login.password)
        return f"Bearer {self._token(given.get('realm', ''), given.get('service', ''), login)}"

    def _token(self, realm: str, service: str, login: Login) -> str:
        if not realm.startswith(("https://", f"{self._scheme}://")):
            raise InlayError("the registry names no token service, or one without TLS")
        wanted = {"service": service, "scope": f"repository:{self.name}:pull"}
        reply = None
        if login.identity_token:
            grant = {"grant_type": "refresh_token", "refresh_token": login.identity_token}
            form = urlencode({**wanted, **grant, "client_id": "helm-inlay"})
            reply = self._web.request(realm, Access(), form=form)
        if not reply or reply.status == 404:  # Not every token service supports OAuth.
            access = Access(origin_of(realm), login.user and basic(login.user, login.password))
            url = f"{realm}{'&' if '?' in realm else '?'}{urlencode(wanted)}"
            reply = self._web.request(url, access)
        content = self._require_ok(reply, f"a token for {self.name}").content()
        answer = json_map(content, "the token service's answer")
        return str(answer.get("access_token") or answer.get("token") or "")


def _challenges(header: str) -> dict[str, dict[str, str]]:
    """Return the fields of each scheme in `WWW-Authenticate`. Gitea offers Bearer and Basic."""
    schemes: dict[str, dict[str, str]] = {}
    fields: dict[str, str] = {}
    words = re.findall(r'([\w-]+)(\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^\s,]*)))?', header)
    for name, has_value, quoted, bare in words:
        if has_value:
            fields[name.lower()] = quoted or bare
        else:
            fields = {}
            schemes.setdefault(name.lower(), fields)
    return schemes


def _digest_of(descriptor: Map) -> str:
    if not re.fullmatch(DIGEST, digest := str(descriptor.get("digest"))):
        raise InlayError("the manifest has a digest that is not sha256")
    return digest
