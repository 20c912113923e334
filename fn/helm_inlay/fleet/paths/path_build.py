"""A path build is one directory together with the fields that a Flux Kustomization adds to it."""

from __future__ import annotations

import re
from collections.abc import Hashable
from concurrent.futures import Future
from copy import copy
from functools import cached_property, partial

from helm_inlay.engine.hosting.built import Built
from helm_inlay.fleet.paths.builds import Builds, Job
from helm_inlay.fleet.paths.flux_edits import MOVED, as_flux_edits, why_versions_differ
from helm_inlay.fleet.paths.host_choice import KptBuilt, is_kpt_package, tree_of
from helm_inlay.fleet.paths.ignore_rules import is_ignored
from helm_inlay.kustomize.build.driver import Driver, KustomizeBuilt
from helm_inlay.kustomize.build.mirror import Mirror
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import Inputs
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import Map, to_json
from helm_inlay.model.errors import InlayError, RunError, UserError
from helm_inlay.model.target_cluster import TargetCluster
from helm_inlay.sources.source import has_ciphertext

_MAY_BE_A_CREDENTIAL = r"(?<=://)[^/]*@|[?&](?!ref=|version=)[^&]*"
_ABOUT_VALUES = r"\bvalues(From|Files|FromResource)?\b|ConfigMap|\bSecret\b|(/|~1)substitute"


def printable_address(address: str) -> str:
    """Return the address of a remote base without anything that may be a credential."""
    return re.sub(_MAY_BE_A_CREDENTIAL, "", address)


class PathBuild:
    """A path build answers what it can from the files alone, and builds only when asked to.

    Kustomizations with the same path and fields share one, and each gets a copy of it from
    `for_cluster`. If `fields` is None, the directory is built alone, as plain kustomize or kpt
    would build it.
    """

    def __init__(self, inputs: Inputs, directory: str, fields: Map | None, builds: Builds) -> None:
        self.inputs = inputs
        self.files = inputs.files
        self.directory = directory
        self.fields = fields
        self.builds = builds
        self.ignore_rules: list[Map] = (fields or {}).get("ignore", [])
        self._has_marked_ignored = False
        self._future: Future[Built] | None = None
        self.is_kpt = is_kpt_package(self.files, directory)
        self.tree = self._tree(inputs)
        self._driver = builds.driver
        self._own: Built | None = None
        self._for_clusters: dict[Hashable, PathBuild] = {}
        # These are the builds that it and its copies have started.
        self._started: list[Future[Built]] = []
        self._shared = self

    def for_cluster(self, cluster: TargetCluster) -> PathBuild:
        """Return this path as one cluster gets it. The copies share only kustomize's work."""
        if cluster.key not in self._for_clusters:
            other = self._for_clusters[cluster.key] = copy(self)
            other._driver = Driver(self.builds.kustomize, self.builds.options.for_cluster(cluster))
            other._future, other._own, other._has_marked_ignored = None, None, False
        return self._for_clusters[cluster.key]

    @cached_property
    def needs_function(self) -> bool:
        return self.is_kpt or self.tree.uses_function or bool(self.tree.foreign)

    @cached_property
    def is_understood(self) -> bool:
        """Whether the text of its files tells which objects it has."""
        has_more = self.is_kpt or (self.tree.remote and self.fetches)
        return not has_more and self.tree.is_understood

    @property
    def key(self) -> Hashable:
        """Path builds with equal keys share one result.

        A path that needs the function shares with none, as its layers may read any file.
        """
        return self if self.needs_function else self.fingerprint

    @cached_property
    def fingerprint(self) -> Hashable:
        """Everything that kustomize reads, in a form that can be compared."""
        if self._shared is not self:
            return self._shared.fingerprint
        files, top = self.files, self.tree.top
        content = tuple((path, files.origin(path), files.read(path)) for path in top.all_paths)
        problems = tuple(error.reason for node in top.nodes for _, error in node.problems)
        return self.directory, to_json([self.fields, top.listing]), content, problems

    @cached_property
    def text(self) -> str:
        """The text of all its files and fields, for a quick search."""
        if self._shared is not self:
            return self._shared.text
        texts = map(self.inputs.text, self.tree.top.all_paths)
        return "\n".join([*texts, to_json(self.fields).replace("\\n", "\n")])

    @cached_property
    def fetches(self) -> bool:
        """Whether we fetch its remote bases. If not, they are left for Flux to fetch."""
        wanted = self.fields is None or self.needs_function
        return wanted and self.builds.options.reads.fetches_bases

    @cached_property
    def unseen(self) -> str:
        """The reason why our build lacks something or differs from Flux's, if there is one."""
        tree = self.tree
        if tree.remote and not self.fetches:
            return f"it has the remote base {printable_address(tree.remote[0])}"
        for gap in (gap for node in tree.top.nodes for gap in node.gaps):
            return gap.reason
        if self.decrypted_first:
            return f"Flux decrypts {self.decrypted_first} before it builds"
        if self.fields is None:
            return ""
        return why_versions_differ(self.inputs.node(self.directory), self.fields)

    @cached_property
    def decrypted_first(self) -> str:
        """The name of an encrypted patch or `envs` file, which Flux decrypts before it builds.

        Once such a file is built into an object, Flux can no longer decrypt it.
        """
        tree = self.tree
        patches = [step.file for step in tree.steps_of(kinds.PATCH)]
        envs = [file for step in tree.steps_of(kinds.GENERATOR) for file in step.data["envs"]]
        found = (f for f in (*patches, *envs) if f and has_ciphertext(self.inputs.text(f)))
        return next(map(tree.name, found), "")

    def start(self) -> Future[Built]:
        if not self._future:
            place = self.files.origin(self.directory)
            self._future = self.builds.start(self.key, place, self._prepare)
            self._started.append(self._future)
        return self._future

    def built(self) -> Built:
        try:
            built = self.builds.result(self.start())
        except UserError as failure:
            raise RunError(failure.copy().errors) from None
        if self.ignore_rules and not self._has_marked_ignored:
            self._has_marked_ignored = True
            for item in built.items:
                item.is_ignored = is_ignored(item, self.ignore_rules)
        if not self._own:
            self._own = (
                built.with_options(self._driver.options)
                if isinstance(built, KustomizeBuilt) and not self.needs_function and built.has_work
                else built
            )
        return self._own

    def _tree(self, inputs: Inputs) -> KustomizeTree:
        tree = tree_of(inputs, self.directory, as_flux=self.fields is not None)
        return (
            tree
            if self.fields is None
            else KustomizeTree(inputs, as_flux_edits(inputs, tree.top, self.fields))
        )

    def _prepare(self) -> Job:
        tree = self.tree
        gaps = [gap for node in tree.top.nodes for gap in node.gaps if not gap.filled_by_flux]
        if gaps:
            raise InlayError(
                gaps[0].reason, tree.name(tree.top.file or self.directory), remedy=gaps[0].remedy
            )
        if self.is_kpt:
            return self._build_package
        mirror = self._mirror(tree)
        if not self.needs_function:
            return mirror
        return partial(self._build_with_function, mirror, self._started[:1])

    def _build_with_function(self, mirror: Mirror, earlier: list[Future[Built]]) -> Built:
        """Take another cluster's build if the specs pick and generate the same for this one.

        The pool has started that build before this one, so waiting for it is safe.
        """
        for future in earlier:
            other = None if future.exception() else future.result()
            if isinstance(other, KustomizeBuilt) and (built := self._driver.reuse(other)):
                return built
        return self._driver.build(mirror)

    def _build_package(self) -> Built:
        driver, tree = self._driver, self.tree
        if self.ignore_rules:
            raise InlayError(
                "it leaves values to the cluster, but kpt inlines them as it renders its path",
                remedy="narrow its `ignore`, or put the `ssa` mark on the objects in the package",
            )
        package = KptBuilt(self.inputs, self.directory, driver)
        moved = {name: value for name, value in (self.fields or {}).items() if name in MOVED}
        if "components" in moved or re.search(_ABOUT_VALUES, to_json(moved).replace("\\n", " ")):
            raise InlayError(
                f"its {' and '.join(moved)} must apply before values are inlined, but kpt "
                "renders its path",
                remedy="move them into the package",
            )
        if not tree.top.file and not moved:
            return package
        built = driver.build(self._mirror(self._tree(package.rendered_inputs)))
        built.early_locks += package.early_locks
        built.before = package
        return built

    def _mirror(self, tree: KustomizeTree) -> Mirror:
        absent = frozenset(entry for node in tree.top.nodes for entry in node.absent)
        without = absent.difference(tree.remote if self.fetches else ())
        return self.builds.driver.mirror(tree, as_flux=self.fields is not None, without=without)
