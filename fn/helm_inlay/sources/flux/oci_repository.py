"""This module finds the layer that an OCIRepository points at, as Flux would choose it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux import semver
from helm_inlay.sources.flux.download_cache import Revision
from helm_inlay.sources.flux.registry import DIGEST, Registry
from helm_inlay.sources.flux.source_spec import text_field
from helm_inlay.sources.http.client import HttpClient
from helm_inlay.sources.http.reachable import ReachableServers

CHART_LAYER = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
_STABLE_SORT = 12  # Go's sort keeps equal elements in order only up to this length.


def resolve(spec: Map, reach: ReachableServers) -> Revision:
    registry = registry_of(spec, HttpClient(reach))
    return revision_at(registry, reference_of(spec, registry), media_types_of(spec))


def registry_of(spec: Map, web: HttpClient, logins: Sequence[Path] = ()) -> Registry:
    url = text_field(spec, "url", required=True)
    return Registry(url, web, insecure=bool(spec.get("insecure")), logins=logins)


def media_types_of(spec: Map) -> list[str]:
    media_type = text_field(spec.get("layerSelector", {}), "mediaType")
    return [media_type] if media_type else []


def reference_of(spec: Map, registry: Registry) -> str:
    """The digest or tag, in Flux's order of precedence."""
    ref = spec.get("ref", {})
    if digest := text_field(ref, "digest"):
        if not re.fullmatch(DIGEST, digest):
            raise InlayError(f"{digest!r} is not a sha256 digest")
        return digest
    if not (constraint := text_field(ref, "semver")):
        return text_field(ref, "tag").replace("+", "_") or "latest"
    try:
        wanted = re.compile(text_field(ref, "semverFilter"))
    except re.error:
        raise InlayError("its semverFilter is not a regular expression") from None
    tags = list(filter(wanted.search, registry.tags()))
    media_types = media_types_of(spec)
    if media_types == [CHART_LAYER]:  # Only then does Flux read `_` as Helm's way to write `+`.
        tags = [tag.replace("_", "+") for tag in tags]
    return newest_tag(registry, constraint, tags, media_types)


def newest_tag(
    registry: Registry, constraint: str, versions: list[str], media_types: Sequence[str]
) -> str:
    tied = [version.replace("+", "_") for version in semver.highest(constraint, versions)]
    is_order_unsure = len(tied) > 1 and len(semver.matching(constraint, versions)) > _STABLE_SORT
    if is_order_unsure and len({registry.layer(tag, media_types) for tag in tied}) > 1:
        raise InlayError(
            f"the tags {' and '.join(tied)} are the same version, and Flux may take either",
            remedy="name one of them",
        )
    return tied[0]


def revision_at(registry: Registry, reference: str, media_types: Sequence[str]) -> Revision:
    if re.fullmatch(DIGEST, reference):  # The registry is not asked if this is in the cache.
        return Revision(
            f"oci {reference} {' '.join(media_types)}",
            lambda folder: registry.unpack(registry.layer(reference, media_types), folder),
        )
    layer = registry.layer(reference, media_types)
    return Revision(f"oci layer {layer}", lambda folder: registry.unpack(layer, folder))
