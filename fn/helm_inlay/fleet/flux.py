"""Follow Flux Kustomizations from a cluster's directory to every path of this repository."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from helm_inlay.cli.batch import Batch
from helm_inlay.fleet.flux_fields import MOVED, early_fields
from helm_inlay.hosts.kustomize.kustomizations import has_kustomization
from helm_inlay.hosts.kustomize.scan import Ignores, scan
from helm_inlay.krm.item import Item
from helm_inlay.krm.resource_list import read_stream, write_stream
from helm_inlay.model.data import to_json
from helm_inlay.model.dollars import is_substitutable
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import SOURCE_GROUP
from helm_inlay.sources.git import git

_GROUP = "kustomize.toolkit.fluxcd.io"
_BOOTSTRAP_SOURCE = "flux-system"


class _Job(NamedTuple):
    place: str
    fields: str = "{}"  # as JSON

    @property
    def moves_fields(self) -> bool:
        return any(name in json.loads(self.fields) for name in MOVED)


def follow(
    clusters: list[Path], root: Path, named_sources: list[str], batch: Batch
) -> dict[str, str]:
    """The manifests for each path of the output tree."""
    walk = _Walk(root, named_sources)
    jobs = [_Job(place) for place in dict.fromkeys(map(walk.place_of, clusters))]
    while jobs:
        renderings = batch.render([(root / j.place, json.loads(j.fields)) for j in jobs], root)
        for job, rendering in zip(jobs, renderings, strict=True):
            walk.add(job, read_stream(rendering.manifests, job.place))
        jobs = walk.next_jobs()
    for item in walk.waiting:
        source = "/".join(_source_of(item))
        batch.note(
            f"{item.label} is not followed: {source} is another repository (if not, pass --source)"
        )
    for item, job in walk.followed.items():
        walk.check_ignored(item, job)
    return {place: write_stream(items) for place, items in sorted(walk.tree().items())}


class _Walk:
    def __init__(self, root: Path, named_sources: list[str]) -> None:
        self.root = root
        self.named_sources = named_sources
        self.rendered: dict[_Job, list[Item]] = {}
        self.followed: dict[Item, _Job] = {}
        self.waiting: list[Item] = []
        self.defined: dict[tuple[str, str], str] = {}  # each source's URL
        self.ignores: dict[tuple[str, str], set[str]] = {}  # clusters may differ in them
        self.own: set[tuple[str, str]] = set()
        self.remotes = _remotes(root)

    def place_of(self, directory: Path) -> str:
        place = os.path.relpath(directory.resolve(), self.root)
        if place.split(os.sep)[0] == "..":
            raise InlayError(f"{directory} is outside the repository")
        return place

    def add(self, job: _Job, items: list[Item]) -> None:
        self.rendered[job] = items
        for item in items:
            if item.kind == "Kustomization" and item.group == _GROUP:
                self.waiting.append(item)
                # One that applies its own directory shows which source this repository is.
                if os.path.normpath(_path_of(item)) == job.place:
                    self.own.add(_source_of(item))
            elif item.kind.endswith(("Repository", "Bucket")) and item.group == SOURCE_GROUP:
                source, spec = (item.kind, item.name), item.mapping_at("spec")
                self.defined[source] = _normal_url(str(spec.get("url")))
                if item.kind == "GitRepository":
                    self.ignores.setdefault(source, set()).add(str(spec.get("ignore") or ""))

    def next_jobs(self) -> list[_Job]:
        for item in [item for item in self.waiting if self._is_ours(item)]:
            self.waiting.remove(item)
            try:
                self.followed[item] = self._job(item)
            except InlayError as error:
                raise error.at(where=item.label) from None
        return [job for job in dict.fromkeys(self.followed.values()) if job not in self.rendered]

    def check_ignored(self, item: Item, job: _Job) -> None:
        """Refuse to render what the source keeps from Flux."""
        directory, ignores = self.root / job.place, self.ignores.get(_source_of(item), {""})
        if "" in ignores or has_kustomization(str(directory)):
            return
        sources = [Ignores(self.root, ignore) for ignore in ignores]
        for path in scan(directory, self.root):
            if all(source.hide(path) for source in sources):
                raise InlayError(
                    f"the `ignore` of its GitRepository keeps {path.relative_to(self.root)} "
                    "from Flux",
                    item.label,
                    remedy="put that pattern in .sourceignore too",
                )

    def tree(self) -> dict[str, list[Item]]:
        """Give each rendering its place, and point the Flux Kustomizations at it."""
        users = Counter(job.place for job in set(self.followed.values()) if not job.moves_fields)
        places = {}
        for job in self.rendered:
            places[job] = job.place
            if job.moves_fields or (job != _Job(job.place) and users[job.place] > 1):
                suffix = hashlib.sha256(job.fields.encode()).hexdigest()[:8]
                places[job] = f"{'root' if job.place == '.' else job.place}-{suffix}"
        for item, job in self.followed.items():
            if places[job] != job.place:
                moved = MOVED if job.moves_fields else ()
                spec = {k: v for k, v in item.mapping_at("spec").items() if k not in moved}
                item.replace({**item.data, "spec": {**spec, "path": f"./{places[job]}"}})
        return {places[job]: items for job, items in self.rendered.items()}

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

    def _job(self, item: Item) -> _Job:
        spec = item.mapping_at("spec")
        directory = self.root / _path_of(item)
        if is_substitutable(_path_of(item)):
            raise InlayError(
                "its path has a ${VAR}, which only Flux fills in", remedy="write it out"
            )
        if not directory.is_dir():
            raise InlayError(
                f"its path {spec.get('path')} is not in this repository",
                remedy="fix it, or name this repository's sources with --source",
            )
        return _Job(self.place_of(directory), to_json(early_fields(item, directory)))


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
