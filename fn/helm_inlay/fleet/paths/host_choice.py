"""These helpers tell whether kpt or kustomize builds a directory, and prepare it for that host."""

from __future__ import annotations

import posixpath
from functools import cached_property

from helm_inlay.engine.hosting.built import Built, InFlux
from helm_inlay.engine.origins import Origins
from helm_inlay.engine.run import Outcome
from helm_inlay.files.file_view import Disk, Files, Overlaid
from helm_inlay.files.paths import join
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.build.driver import Driver
from helm_inlay.kustomize.model.inputs import Inputs, KustomizeDir
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.load import Reader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.kpt.render import RenderedPackage


def is_kpt_package(files: Files, directory: str) -> bool:
    if not files.is_file(join(directory, "Kptfile")):
        return False
    from helm_inlay.kpt.render import is_package

    return is_package(files, directory)


class KptBuilt(Built):
    """This is the build of a kpt package, which is rendered as soon as the object is made.

    If the package has a kustomization too, kustomize then builds `rendered_inputs`.
    """

    def __init__(self, inputs: Inputs, directory: str, driver: Driver) -> None:
        from helm_inlay.kpt.render import render

        root = inputs.files.on_disk()
        self.package: RenderedPackage = render(
            posixpath.join(root, inputs.files.origin(directory)),
            driver.options,
            root,
            as_flux=not isinstance(inputs.files, Disk),
        )
        super().__init__(self.package.manifests)
        self.early_locks = self.package.locks
        self._inputs, self._directory, self._driver = inputs, directory, driver

    def run(self) -> Outcome:
        return self.package.outcome

    def manifests(self) -> list[Item]:
        return self.items

    def origins(self, in_flux: InFlux | None = None) -> Origins:
        builders = (each.builder for each in self.run_once().releases if each.builder)
        return next((builder.host.origins for builder in builders), Origins())

    @cached_property
    def rendered_inputs(self) -> Inputs:
        """The files as `kpt fn render` would leave them."""
        files = {join(self._directory, path): text for path, text in self.package.files.items()}
        gone = {join(self._directory, path) for path in self.package.deleted}
        return Inputs(Overlaid(self._inputs.files, files, gone), self._driver.configs)


def without_values_files(inputs: Inputs, node: KustomizeDir) -> KustomizeDir:
    """Drop the files that are plainly not manifests from a directory without a kustomization.

    Flux takes every YAML file of such a directory, and would fail on a file of values.
    """
    kept = [file for file in node.resources if _may_be_manifest(inputs.text(file))]
    if node.file or len(kept) == len(node.resources):
        return node
    other = inputs.unfilled(node.directory)
    gone = {posixpath.relpath(file, node.directory) for file in {*node.resources} - {*kept}}
    other.listing = {"resources": [e for e in other.listing["resources"] if e not in gone]}
    return inputs.filled(other)


def _may_be_manifest(text: str) -> bool:
    if "\nkind: " in text and "apiVersion: " in text:
        return True
    try:
        keys = [
            {key.lower() for key in d} for d in Reader(text, "").documents() if isinstance(d, dict)
        ]
    except InlayError:
        return True
    return any(len(found & {"kind", "apiversion", "metadata"}) > 1 for found in keys)


def tree_of(inputs: Inputs, directory: str, *, as_flux: bool) -> KustomizeTree:
    tree = KustomizeTree(inputs, inputs.node(directory))
    if tree.top.file or (as_flux and not tree.uses_function):
        return tree
    return KustomizeTree(inputs, without_values_files(inputs, tree.top))
