"""This module reads the spec of a Flux source, and hands it to the module for its kind.

Each kind has one module, with a function `resolve(spec, reach)` that returns a `Revision`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from helm_inlay.model.data import Map, get
from helm_inlay.model.errors import InlayError, RefusedByFluxError
from helm_inlay.model.flux_fields import why_not_understood
from helm_inlay.sources.flux.download_cache import Revision
from helm_inlay.sources.http.network import without_credentials
from helm_inlay.sources.http.reachable import ReachableServers

_MODULES = {
    "GitRepository": "git_repository",
    "OCIRepository": "oci_repository",
    "Bucket": "bucket",
}
_PINS = {"GitRepository": "commit", "OCIRepository": "digest"}


def address_of(manifest: Map) -> str:
    """What a source points at, for the lock. It changes when the source's `ref` does."""
    spec = spec_of(manifest)
    place = [spec.get(field) for field in ("url", "endpoint", "bucketName", "prefix")]
    chosen = {**spec.get("ref", {}), **spec.get("layerSelector", {})}
    words = [
        manifest["kind"],
        *filter(None, place),
        *(f"{k}={v}" for k, v in sorted(chosen.items())),
    ]
    return without_credentials(" ".join(map(str, words)))


def resolve(kind: str, spec: Map, reach: ReachableServers) -> Revision:
    """Find the revision that the source points at now. None of its files is left out yet."""
    try:
        module = import_module(f"helm_inlay.sources.flux.{_MODULES[kind]}")
    except ImportError as error:
        extra = _MODULES[kind]
        raise InlayError(
            f"it needs the package {error.name}",
            remedy=f"install helm-inlay with its `{extra}` extra: pip install '.[{extra}]' in a "
            "clone",
        ) from None
    revision: Revision = module.resolve(spec, reach)
    return revision


def verified_spec(manifest: Map, *, is_live: bool) -> Map:
    """Return the spec. With `verify`, its `ref` is one that Flux verified or its author pinned.

    We check no signature, and the newest revision may be the very one that Flux refuses.
    """
    spec, pin = spec_of(manifest), _PINS.get(manifest["kind"])
    if unknown := why_not_understood(manifest["kind"], spec):
        raise InlayError(f"it has {unknown}", remedy="check its spelling, or upgrade helm-inlay")
    if "verify" not in spec or not pin:
        return spec
    if not is_live:
        if not spec.get("ref", {}).get(pin):
            raise InlayError(
                "it has `verify`, and only Flux checks signatures",
                remedy=f"pin its `ref.{pin}`, or set `live: true` on the sourceRef to read the "
                "revision that Flux verified",
            )
        return spec
    revision = get(manifest, ("status", "artifact", "revision"))
    found = isinstance(revision, str) and re.search(r"(?:^|@)(sha\d+:([0-9a-f]+))$", revision)
    if not found:
        raise InlayError(
            "it has `verify`, and Flux has verified no revision of it",
            remedy="see why with `flux get sources all`",
        )
    return {**spec, "ref": {pin: found[2] if pin == "commit" else found[1]}}


def spec_of(manifest: Map) -> Map:
    spec = manifest.get("spec")
    if not isinstance(spec, dict) or not all(
        isinstance(spec.get(f), dict | None) for f in ("ref", "layerSelector")
    ):
        raise InlayError(f"the {manifest['kind']} needs a spec, and its `ref` must be a map")
    return {name: value for name, value in spec.items() if value is not None}


def text_field(spec: Map, name: str, *, required: bool = False) -> str:
    value = spec.get(name)
    if not isinstance(value, str | None) or (required and not value) or "\0" in (value or ""):
        raise InlayError(f"its `{name}` must be a string")
    return value or ""


def refuse_variables(address: str, remedy: str) -> None:
    if "${" in address:
        raise InlayError("it has a ${VAR}, which only Flux fills in", remedy=remedy)


@contextmanager
def fetching(subject: str) -> Iterator[None]:
    """Reword a failure so that it names the subject, shows no password, and is no `AbsentError`.

    A layer's `optional` therefore never skips a source that could not be fetched.
    """
    try:
        yield
    except RefusedByFluxError:
        raise
    except InlayError as error:
        reason = ": ".join(filter(None, (f"cannot fetch {subject}", error.where, error.reason)))
        raise InlayError(without_credentials(reason), remedy=error.remedy) from None
    except OSError as error:
        raise InlayError(without_credentials(f"cannot fetch {subject}: {error}")) from None
