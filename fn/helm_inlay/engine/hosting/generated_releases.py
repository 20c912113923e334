"""Both hosts raise this error when a generated release would take the name of another."""

from __future__ import annotations

from helm_inlay.engine.release import Release
from helm_inlay.model.errors import InlayError


def name_taken(release: Release) -> InlayError:
    assert release.generation
    spec, each = release.generation.spec, release.generation.each
    return InlayError(
        f"there is a HelmRelease {release.item.id} already",
        spec.locate(("release",)),
        remedy="give each release a name of its own",
    ).at(layer=spec.label + (f", for {each.source.label}" if each else ""))
