"""OCIRepository, with the user's Docker credentials.

ORAS finds the credentials and answers challenges. Its own requests have no timeout and retry
for minutes, so they are made here.
"""

from __future__ import annotations

import hashlib
import logging
import os
import re
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import oras.auth
import oras.container
import requests

from helm_inlay.model import limits
from helm_inlay.model.data import Data, Map
from helm_inlay.model.errors import InlayError
from helm_inlay.sources import network, semver
from helm_inlay.sources.remote import Revision, Unpacker, text_field

_MANIFESTS = (
    "application/vnd.oci.image.manifest.v1+json, "
    "application/vnd.docker.distribution.manifest.v2+json"
)
_DIGEST = r"sha256:[0-9a-f]{64}"
_DOCKER_HUB = ("docker.io", "index.docker.io", "registry-1.docker.io")


def resolve(spec: Map) -> Revision:
    logging.disable(logging.CRITICAL)
    registry = _Registry(
        text_field(spec, "url", required=True), insecure=bool(spec.get("insecure"))
    )
    ref = spec.get("ref", {})
    reference = text_field(ref, "digest")
    if not reference and (constraint := text_field(ref, "semver")):
        try:
            wanted = re.compile(text_field(ref, "semverFilter"))
        except re.error:
            raise InlayError("its semverFilter is not a regular expression") from None
        reference = semver.newest(constraint, filter(wanted.search, registry.tags()))
    reference = reference or text_field(ref, "tag").replace("+", "_") or "latest"
    if not re.fullmatch(rf"{_DIGEST}|\w[\w.-]*", reference):
        raise InlayError(f"{reference!r} is not a tag or a sha256 digest")
    media_type = text_field(spec.get("layerSelector", {}), "mediaType")
    if re.fullmatch(_DIGEST, reference):  # with a cached copy, nothing need be asked
        return Revision(
            f"oci {reference} {media_type}",
            lambda folder: registry.unpack(registry.layer(reference, media_type), folder),
        )
    layer = registry.layer(reference, media_type)
    return Revision(f"oci layer {layer}", lambda folder: registry.unpack(layer, folder))


class _Adapter(requests.adapters.HTTPAdapter):
    def send(self, request: Data, *_: Data, **options: Data) -> Data:
        return super().send(request, **{**options, "timeout": network.timeout()})


class _Registry:
    def __init__(self, url: str, *, insecure: bool) -> None:
        match = re.fullmatch(r"oci://([\w.:\[\]-]+)/([a-z0-9]+(?:[._/-]+[a-z0-9]+)*)", url)
        if not match:
            raise InlayError("its url must look like oci://HOST/NAME, with the tag in `ref`")
        self.host, self.name = match.groups()
        self.insecure = insecure
        host = _DOCKER_HUB[-1] if self.host in _DOCKER_HUB else self.host
        # Flux's client speaks plain HTTP to this machine, too.
        is_local = re.fullmatch(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", host)
        self.schemes = ["https", "http"] if insecure or is_local else ["https"]
        self.base = f"{host}/v2/{self.name}/"
        self.headers = {"Accept": _MANIFESTS}
        self.session = requests.Session()
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, _Adapter(max_retries=network.retry_policy()))

    def tags(self) -> Iterator[str]:
        path, seen = "tags/list", set()
        while path and path not in seen:
            seen.add(path)
            reply = self._get(path)
            yield from reply.json().get("tags") or []
            query = reply.links.get("next", {}).get("url", "").partition("?")[2]
            path = query and f"tags/list?{query}"

    def layer(self, reference: str, media_type: str) -> str:
        reply = self._get(f"manifests/{reference}")
        if ":" in reference and f"sha256:{hashlib.sha256(reply.content).hexdigest()}" != reference:
            raise InlayError("the manifest does not match its digest")
        for layer in reply.json().get("layers") or []:
            if media_type in ("", layer.get("mediaType")) and re.fullmatch(
                _DIGEST, layer.get("digest", "")
            ):
                return str(layer["digest"])
        raise InlayError(f"the artifact has no layer {media_type}".strip())

    def unpack(self, digest: str, folder: Path) -> None:
        with tempfile.TemporaryFile(dir=folder.parent) as blob:
            for chunk in self._get(f"blobs/{digest}").iter_content(limits.MIB):
                if blob.write(chunk) and blob.tell() > limits.SOURCE_BYTES:
                    raise InlayError(f"it is larger than {limits.SOURCE_BYTES // limits.MIB} MiB")
            blob.seek(0)
            if f"sha256:{hashlib.file_digest(blob, 'sha256').hexdigest()}" != digest:
                raise InlayError("the layer does not match its digest")
            blob.seek(0)
            unpacker = Unpacker(folder)
            try:
                with tarfile.open(fileobj=blob) as archive:
                    for member in archive:  # links are left out, as Flux leaves them out
                        if member.isfile() and (content := archive.extractfile(member)):
                            unpacker.write(member.name, member.size, content)
            except (tarfile.TarError, EOFError):
                raise InlayError(
                    "the layer is not a tar archive", remedy="push it with `flux push artifact`"
                ) from None

    def _get(self, path: str) -> requests.Response:
        try:
            reply = self._send(path)
        except requests.exceptions.SSLError as error:
            if len(self.schemes) == 1 or "CERTIFICATE" in str(error):
                raise
            self.schemes.pop(0)
            reply = self._send(path)
        if reply.status_code == requests.codes.unauthorized and self._authenticate(reply):
            reply = self._send(path)
        if not reply.ok:
            advice = "; log in with `docker login`" if reply.status_code in (401, 403) else ""
            raise InlayError(
                f"the registry answers HTTP {reply.status_code} for {self.name}/{path}{advice}"
            )
        return reply

    def _send(self, path: str) -> requests.Response:
        return self.session.get(
            f"{self.schemes[0]}://{self.base}{path}", headers=self.headers, stream=True
        )

    def _authenticate(self, challenge: requests.Response) -> bool:
        basic = challenge.headers.get("Www-Authenticate", "").lower().startswith("basic")
        backend = oras.auth.get_auth_backend(
            "basic" if basic else "token", self.session, self.insecure
        )
        container = oras.container.Container(self.name)
        container.registry = (
            "https://index.docker.io/v1/" if self.host in _DOCKER_HUB else self.host
        )
        folder = os.environ.get("DOCKER_CONFIG")
        config = Path(folder or "", "config.json")
        try:
            backend.load_configs(container, [str(config)] if folder and config.exists() else None)
            self.headers, changed = backend.authenticate_request(challenge, {"Accept": _MANIFESTS})
        except (ValueError, KeyError, AttributeError, oras.auth.AuthenticationException):
            return False
        return bool(changed)
