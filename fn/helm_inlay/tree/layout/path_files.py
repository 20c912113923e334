"""A rendered path has two files: manifests.yaml, and a kustomization.yaml that lists it."""

from __future__ import annotations

from helm_inlay.tree.output.file import MARK

MANIFESTS = "manifests.yaml"
# With a kustomization, Flux does not also apply the paths that are nested below this one.
_KUSTOMIZATION = (
    "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\nresources: [{}]\n"
)
# This marks the old place of a moved path. Flux fails to build it, and so prunes nothing.
SIGNPOST = (MARK + _KUSTOMIZATION.format("this-path-has-moved-to-_inlay")).encode()


def files_for(manifests: str) -> dict[str, bytes]:
    listing = _KUSTOMIZATION.format(MANIFESTS if manifests else "")
    texts = {"kustomization.yaml": listing, **({MANIFESTS: manifests} if manifests else {})}
    return {name: (MARK + text).encode() for name, text in texts.items()}
