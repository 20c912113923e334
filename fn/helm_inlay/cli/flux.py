"""Follow Flux Kustomizations from a cluster's directory to every path of this repository."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path

from helm_inlay.cli.batch import Batch
from helm_inlay.data import Map, get, to_json
from helm_inlay.dollars import is_sensitive
from helm_inlay.errors import InlayError
from helm_inlay.krm.item import Item
from helm_inlay.krm.resource_list import read_stream, write_stream
from helm_inlay.sources.git import git
from helm_inlay.spec.types import SOURCE_GROUP

_GROUP = "kustomize.toolkit.fluxcd.io"
_BOOTSTRAP_SOURCE = "flux-system"
# Flux would apply these after values are inlined, so they move from its object into this build.
_EARLY_FIELDS = ("patches", "components", "namePrefix", "nameSuffix")
_ABOUT_VALUES = r"\bvalues(From|Files|FromResource)?\b|ConfigMap|\bSecret\b|(/|~1)substitute"


def follow(
    clusters: list[Path], root: Path, named_sources: list[str], batch: Batch
) -> dict[str, str]:
    """The manifests for each path of the output tree."""
    walk = _Walk(root, named_sources, batch)
    jobs: dict[str, tuple[Path, Map]] = {
        walk.place_of(cluster): (cluster, {}) for cluster in clusters
    }
    while jobs:
        for place, rendering in zip(jobs, batch.render(list(jobs.values())), strict=True):
            walk.add(place, read_stream(rendering.manifests, place))
        jobs = walk.next_jobs()
    for item in walk.waiting:
        source = "/".join(_source_of(item))
        batch.note(
            f"{item.label} is not followed: {source} is another repository (if not, pass --source)"
        )
    return {place: write_stream(items) for place, items in sorted(walk.rendered.items())}


class _Walk:
    def __init__(self, root: Path, named_sources: list[str], batch: Batch) -> None:
        self.root = root
        self.named_sources = named_sources
        self.batch = batch
        self.rendered: dict[str, list[Item]] = {}
        self.waiting: list[Item] = []
        self.defined: dict[tuple[str, str], str] = {}  # each source's URL
        self.own: set[tuple[str, str]] = set()
        self.remotes = _remotes(root)

    def place_of(self, directory: Path) -> str:
        place = os.path.relpath(directory.resolve(), self.root)
        if place.split(os.sep)[0] == "..":
            raise InlayError(f"{directory} is outside the repository")
        return place

    def add(self, place: str, items: list[Item]) -> None:
        self.rendered[place] = items
        for item in items:
            if item.kind == "Kustomization" and item.group == _GROUP:
                self.waiting.append(item)
                # One that applies its own directory shows which source this repository is.
                if os.path.normpath(_path_of(item)) == place:
                    self.own.add(_source_of(item))
            elif item.kind.endswith(("Repository", "Bucket")) and item.group == SOURCE_GROUP:
                self.defined[item.kind, item.name] = _normal_url(
                    str(get(item.data, ("spec", "url")))
                )

    def next_jobs(self) -> dict[str, tuple[Path, Map]]:
        jobs = {}
        for item in [item for item in self.waiting if self._is_ours(item)]:
            self.waiting.remove(item)
            try:
                place, job = self._job(item)
            except InlayError as error:
                raise error.at(where=item.label) from None
            if place not in self.rendered:
                jobs[place] = job
        return jobs

    def _is_ours(self, item: Item) -> bool:
        source = _source_of(item)
        if self.named_sources:
            return source[1] in self.named_sources
        if (
            source in self.own
            or self.defined.get(source) in self.remotes
            or source[1] == _BOOTSTRAP_SOURCE
        ):
            return True
        # The artifact that this build is pushed as has a URL of its own, so go by its path.
        another_git = (
            source[0] == "GitRepository" and source in self.defined and (self.own or self.remotes)
        )
        path = os.path.normpath(_path_of(item))
        return not another_git and path != "." and (self.root / path).is_dir()

    def _job(self, item: Item) -> tuple[str, tuple[Path, Map]]:
        spec = item.mapping_at("spec")
        directory = self.root / _path_of(item)
        if is_sensitive(_path_of(item)):
            raise InlayError("its path has a ${VAR}, which only Flux fills in; write it out")
        if not directory.is_dir():
            raise InlayError(
                f"its path {spec.get('path')} is not in this repository; "
                "fix it, or name this repository's sources with --source"
            )
        place = self.place_of(directory)
        early = {name: spec[name] for name in _EARLY_FIELDS if spec.get(name)}
        if early.keys() <= {"patches"} and not any(map(_touches_values, early.get("patches", ()))):
            return place, (directory, {})
        if is_sensitive(to_json(early)) or item.is_encrypted:
            raise InlayError(
                f"its {' and '.join(early)} must apply before values are inlined, but need Flux's "
                "substitution or decryption; move them into the kustomization.yaml at its path"
            )
        suffix = hashlib.sha256(to_json(early).encode()).hexdigest()[:8]
        place = f"{'root' if place == '.' else place}-{suffix}"
        rest = {name: value for name, value in spec.items() if name not in early}
        item.replace({**item.data, "spec": {**rest, "path": f"./{place}"}})
        return place, (directory, early)


def _touches_values(patch: Map) -> bool:
    """Whether a patch may mean something else once values are inline."""
    if get(patch, ("target", "kind")) in ("Kustomization", "Deployment"):
        return False
    return bool(re.search(_ABOUT_VALUES, to_json(patch).replace("\\n", " ")))


def _path_of(item: Item) -> str:
    return str(item.mapping_at("spec").get("path") or ".").lstrip("/") or "."


def _source_of(item: Item) -> tuple[str, str]:
    ref = item.mapping_at("spec", "sourceRef")
    return str(ref.get("kind")), str(ref.get("name"))


def _remotes(root: Path) -> set[str]:
    try:
        return {
            _normal_url(line.split()[1])
            for line in git("-C", str(root), "remote", "-v").splitlines()
        }
    except InlayError:
        return set()


def _normal_url(url: str) -> str:
    """The host and path, which SSH and HTTPS addresses of one repository share."""
    return re.sub(r"^(\w+://)?([^@/]+@)?|(\.git)?/*$", "", url.lower()).replace(":", "/")
