"""An ArtifactGenerator's `pathPattern` repeats its artifacts for each directory that matches.

With `@repo/apps/{app}` and the directories `apps/shop` and `apps/blog`, an artifact named `{app}`
becomes the two artifacts `shop` and `blog`.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from helm_inlay.files.listing import Listing
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import field, items

_CAPTURE = r"\{([A-Za-z_][A-Za-z0-9_]*)\}"
_LABEL_VALUE = r"[a-z0-9]([-_.a-z0-9]{0,61}[a-z0-9])?"
_NAME = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"


def expand(spec: Map, sources: Mapping[str, Listing | None]) -> list[Map]:
    """Return the entries of `artifacts`, with the captures filled in."""
    artifacts, pattern = items(spec, "artifacts", dict), field(spec, "pathPattern", str)
    if not pattern:
        return artifacts
    alias, _, path = pattern.partition("/")
    if not alias.startswith("@") or alias[1:] not in sources:
        raise InlayError("`pathPattern` must start with @ and the alias of one of `sources`")
    texts, names = _split(path)
    if len(set(names)) < len(names):
        raise InlayError("`pathPattern` has a capture twice", remedy="rename one")
    regex = re.compile("([^/]+)".join(map(re.escape, texts)))
    source = sources[alias[1:]]
    folders = sorted(source.directories - {"."}) if source else []
    return [
        _filled(artifact, dict(zip(names, found.groups(), strict=True)), found[0])
        for found in filter(None, map(regex.fullmatch, folders))
        for artifact in artifacts
    ]


def _filled(artifact: Map, captures: dict[str, str], folder: str) -> Map:
    lower = {name: value.lower() for name, value in captures.items()}
    name = _fill(field(artifact, "name", str), lower)
    labels_fit = all(re.fullmatch(_LABEL_VALUE, value) for value in lower.values())
    if not labels_fit or not re.fullmatch(_NAME, name):
        raise InlayError(
            f"`pathPattern` matches {folder}, which gives no valid name or label",
            remedy="rename the directory",
        )
    copies = [
        {**copy, **{end: _fill(field(copy, end, str), captures) for end in ("from", "to")}}
        for copy in items(artifact, "copy", dict)
    ]
    return {**artifact, "name": name, "copy": copies}


def _fill(template: str, captures: dict[str, str]) -> str:
    for name in _split(template)[1]:
        if name not in captures:
            raise InlayError(f"`pathPattern` does not capture {{{name}}}, which {template} uses")
    return re.sub(_CAPTURE, lambda found: captures[found[1]], template)


def _split(template: str) -> tuple[list[str], list[str]]:
    """Split a text into its plain parts, and the names of the captures between them."""
    parts = re.split(_CAPTURE, template)
    if any("{" in text or "}" in text for text in parts[::2]):
        raise InlayError(f"{template} has a brace that is no capture", remedy="write {name}")
    return parts[::2], parts[1::2]
