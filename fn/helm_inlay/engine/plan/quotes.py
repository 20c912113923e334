"""A quoted `${VAR}` can go inline where Flux is certain to substitute.

kustomize drops the quotes of `"https://${HOST}/x"` from a manifest before Flux substitutes, and
without them a value such as `004` or `a #b` would be read differently. There are two ways out:

    https://${HOST}/x                    if HOST is known, and the quotes make no difference
    ${0q:="}https://${HOST}/x${0q:="}    otherwise: the defaults put the quotes back

Flux expands a name that starts with a digit, but refuses to define one. So no variable can take
the place of these defaults, not even one in a Secret that we cannot read.
"""

from __future__ import annotations

import re
from collections.abc import Sequence

from helm_inlay.model.dollars import AsWritten
from helm_inlay.model.errors import InlayError
from helm_inlay.model.target_cluster import TargetCluster
from helm_inlay.yamlio.scalars import looks_typed, style_of

_INNERMOST_EXPRESSION = r"\$\{(?:(?!\$\{)[^}])*\}"


def with_same_effect(text: AsWritten, clusters: Sequence[TargetCluster]) -> str | None:
    """Return a bare string that Flux substitutes to the same value as this quoted one, if any."""
    source, quote = text.source.strip(), text.style
    if quote not in ("'", '"') or not source.startswith(quote) or "\n" in source:
        return None
    inner = source[1:-1]
    can_be_bare = inner == text and not style_of(inner)
    if can_be_bare and all(_needs_no_quotes(inner, quote, cluster) for cluster in clusters):
        return inner
    mark = "${0q:=" + quote + "}"
    kept = mark + inner + mark
    return kept if not style_of(kept) and _ends_cleanly(inner) else None


def _needs_no_quotes(inner: str, quote: str, cluster: TargetCluster) -> bool:
    """Tell whether the substituted text is the same string with and without its quotes."""
    try:
        filled, is_known = cluster.fill(inner)
    except InlayError:
        return False
    has_escape = quote in filled or "\\" in filled
    return is_known and not (has_escape or looks_typed(filled) or style_of(filled))


def _ends_cleanly(inner: str) -> bool:
    """Tell whether a `${` that follows the text would start an expression of its own."""
    rest, count = inner.replace("$$", " "), 1
    while count:
        rest, count = re.subn(_INNERMOST_EXPRESSION, " ", rest)
    return "${" not in rest and not rest.endswith("$")
