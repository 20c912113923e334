"""The files that Flux must find in the rendered tree just as the repository has them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from helm_inlay.fleet.applied import Applied
from helm_inlay.fleet.artifacts import Artifact
from helm_inlay.fleet.chart_source import chart_of
from helm_inlay.fleet.cluster import Cluster
from helm_inlay.fleet.listing import Listing
from helm_inlay.fleet.objects import Object
from helm_inlay.fleet.own_sources import Key, key_of
from helm_inlay.fleet.repository import Repository
from helm_inlay.hosts.files import is_within
from helm_inlay.hosts.kustomize.inputs import NAMES, Node, join
from helm_inlay.hosts.kustomize.tree import Tree
from helm_inlay.model.data import Data, Map, get, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.dump import dump

_PATHS = r"""(?m)^\W*(?:path|chart)["']?:[ \t]*["']?([^\s"',}]*)"""
_PLACEHOLDER = r"\$\{|<<"


class Claims:
    """`files` are by their paths in the repository. Nothing may be added to what is `closed`."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.files: dict[str, set[str]] = {}  # each with the clusters that need it
        self.folders: dict[str, set[str]] = {}  # that must exist, even if empty
        self.closed: set[tuple[Listing, str, tuple[str, ...]]] = set()  # less these kustomizations
        self.errors: list[InlayError] = []
        self._guessed: set[tuple[str, Listing, str]] = set()

    def would_disturb(self, directory: str) -> bool:
        """Whether Flux would read a rendered path there for something else."""
        written = [join(directory, name) for name in (*NAMES, "manifests.yaml")]
        return any(path in self.files for path in written) or any(
            self.is_closed(files, path)
            for files in {files for files, _, _ in self.closed}
            for path in (
                files.arrivals(written[-1]) if isinstance(files, Artifact) else written[-1:]
            )
        )

    def is_closed(self, files: Listing, path: str) -> bool:
        return any(
            other is files
            and is_within(path, folder)
            and not any(is_within(posixpath.dirname(path), s) for s in shields)
            for other, folder, shields in self.closed
        )

    def add_path(self, cluster: Cluster, applied: Applied) -> None:
        """All that Flux needs to build it by itself."""
        files = applied.recipe.files
        assert isinstance(files, Listing)
        self._add_tree(cluster, files, applied.recipe.tree.top)
        if applied.declared and applied.doubt and not applied.declared.is_sure("spec", "path"):
            self.add_unknown(cluster, applied.declared, applied.declared.sure.item.data)
        if applied.declared and not applied.declared.is_sure("spec", "components"):
            for name in applied.declared.sure.item.mapping_at("spec").get("components") or ():
                self._add_below(
                    cluster, files, join(applied.recipe.directory, str(name)), applied.declared
                )
        if applied.errors:  # so what it applies is not known
            self._guess(cluster, applied.recipe.text, applied.declared)

    def add_unknown(self, cluster: Cluster, subject: Object, written: Map | str) -> None:
        """What an object that is not followed may name."""
        text = written if isinstance(written, str) else dump(written)
        ref = to_json(
            get(written, ("spec", "sourceRef"))
            if isinstance(get(written, ("spec", "sourceRef")), dict)
            else text
        )
        if "sourceRef" in text and any(
            key.name in ref or re.search(r'name"?: ?"?(\$\{|<<)', ref) for _, key in cluster.sources
        ):
            self._guess(cluster, text, subject)

    def add_readers(self, cluster: Cluster, applied: Applied) -> None:
        """Charts, and whatever else another controller reads from this repository."""
        if (
            not re.search(
                "GitRepository|Bucket|OCIRepository|ExternalArtifact", applied.recipe.text
            )
            and not applied.recipe.needs_function
        ):
            return
        for user, key, paths in _readers(applied):
            if files := cluster.source_files(key, applied.realm):
                for path in paths:
                    self._add_folder(cluster, files, posixpath.normpath(path.lstrip("/")), user)

    def _add_folder(self, cluster: Cluster, files: Listing, path: str, user: Object) -> None:
        folder = _fixed_part(path)
        for gap in files.gaps:
            if not gap.filled_by_flux and (
                is_within(gap.path, folder) or is_within(folder, gap.path)
            ):
                self.errors.append(InlayError(gap.reason, user.locate(), remedy=gap.remedy))
        if files.is_file(folder):
            self._add(cluster, files, [folder])
        elif (key := (cluster.name, files, f"{folder}/")) not in self._guessed:
            self._guessed.add(key)
            self._add(cluster, files, files.below(folder))
            self.closed.add((files, folder, ()))
            for chart in (file for file in files.below(folder) if file.endswith("Chart.yaml")):
                text = files.read(chart).decode(errors="replace")
                for near in re.findall(r"""file://([^\s"',}]+)""", text):
                    self._add_folder(
                        cluster, files, join(posixpath.dirname(chart) or ".", near), user
                    )

    def _guess(self, cluster: Cluster, text: str, subject: Object | None) -> None:
        served = set(cluster.sources.values())
        paths = re.findall(_PATHS, text) or (["."] if "Kustomization" in text else [])
        for path in paths:
            for files in served:
                self._add_below(
                    cluster, files, posixpath.normpath(path.lstrip("/") or "."), subject
                )

    def _add_below(
        self, cluster: Cluster, files: Listing, path: str, subject: Object | None
    ) -> None:
        """Any path that a pattern may stand for, and whatever those may name in their turn."""
        folder = _fixed_part(path)
        if not files.is_dir(folder) or (key := (cluster.name, files, folder)) in self._guessed:
            return
        self._guessed.add(key)
        inputs, below = self.repository.inputs(files), files.below(folder)
        self._add(cluster, files, below)
        self.closed.add((files, folder, ()))
        folders = {
            posixpath.dirname(file) or "." for file in below if posixpath.basename(file) in NAMES
        }
        for top in map(inputs.node, sorted({folder, *folders})):
            self._add_tree(cluster, files, top)
            if subject and Tree(inputs, top).uses_function:
                self.errors.append(
                    InlayError(
                        f"{subject.item.label} may apply {files.origin(top.directory)}, "
                        "which needs the function, but its path is not known here",
                        subject.locate(),
                        remedy="write the path out, or set its variables in this repository",
                    )
                )
            for text in map(inputs.text, top.all_paths):
                if "sourceRef" in text and re.search("kind: (Kustomization|GitRepository)", text):
                    self._guess(cluster, text, subject)

    def _add_tree(self, cluster: Cluster, files: Listing, top: Node) -> None:
        self._add(cluster, files, top.all_paths)
        if not top.file:
            self.closed.add((files, top.directory, tuple(base.directory for base in top.bases)))
            if not top.all_paths and not any(
                is_within(top.directory, gap.path) for gap in files.gaps
            ):
                self.folders.setdefault(files.origin(top.directory), set()).add(cluster.name)
        if isinstance(files, Artifact) and any(node.gaps for node in top.nodes):
            for path in files.inputs:
                self.files.setdefault(path, set()).add(cluster.name)

    def _add(self, cluster: Cluster, files: Listing, paths: list[str]) -> None:
        for path in paths:
            self.files.setdefault(files.origin(path), set()).add(cluster.name)


def _fixed_part(path: str) -> str:
    """The directory in which a path with placeholders surely lies."""
    fixed, *rest = re.split(_PLACEHOLDER, path, maxsplit=1)
    return (posixpath.dirname(fixed) or ".") if rest else path


def _readers(applied: Applied) -> Iterator[tuple[Object, Key, list[str]]]:
    built = applied.built()
    texts = ((item.kind, item.text or "sourceRef") for item in built.items)
    kinds = {kind for kind, text in texts if "sourceRef" in text or "ExternalArtifact" in text}
    kinds |= {made.raw.kind for _, objects, _ in applied.resource_sets() for made in objects}
    users = [
        one
        for kind in sorted(kinds - {"Kustomization", "CustomResourceDefinition"})
        for one in applied.objects(kind)
    ]
    if applied.recipe.needs_function:
        users += [
            Object(each.release.item, applied)
            for each in built.outcome.releases
            if each.release.generation
        ]
    for user in users:
        item = user.sure.item
        spec: Data = item.data.get("spec")
        if item.kind == "HelmRelease":
            spec, key = chart_of(item)
            spec = spec or {"chart": "."}
        elif isinstance(get(spec, ("sourceRef",)), dict):
            key = key_of(spec["sourceRef"], item)
        else:
            continue
        more = spec.get("valuesFiles") if isinstance(spec.get("valuesFiles"), list) else []
        named = [spec.get("chart"), spec.get("path"), spec.get("valuesFile"), *more]
        yield user, key, [path for path in named if isinstance(path, str)]
