"""Which program runs the function, and where on disk its packages are."""

from __future__ import annotations

import os
from functools import cached_property

from helm_inlay.hosts.session import Session
from helm_inlay.krm.item import INTERNAL, KUSTOMIZE_ID, PACKAGE_PATH, Item
from helm_inlay.krm.package import Package
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.files import Tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.hosts.kustomize.origins import Origins

ROOT_VARIABLE = "HELM_INLAY_ROOT"
FUNCTION = "config.kubernetes.io/function"
RECORD_ENDING = ".inlay.yaml"
RELEASE_ENDING = ".release.yaml"


class Host:
    """`in_place` is true for kpt and `kustomize fn run`, which write the items back to files."""

    def __init__(self, package: Package, config: Item | None, session: Session) -> None:
        self.package = package
        self.session = session
        first = package.items[0] if package.items else config
        self.in_place = bool(first and first.path and KUSTOMIZE_ID not in first.annotations)
        self.kptfiles = package.of_kind("Kptfile", "kpt.dev") if self.in_place else []
        self._nested = {os.path.dirname(kptfile.path) for kptfile in self.kptfiles}
        self._has_objects = any(item.kind != "HelmValues" for item in package.items)
        self._trees: dict[str, Tree] = {}
        self.cwd = session.working_directory()
        # Without kpt's absolute paths, the package is the directory that holds the items' files.
        told = first.annotations if first and self.in_place else {}
        must_find = INTERNAL + "id" in told and PACKAGE_PATH not in told
        self._given_paths = _stored_paths(package.items) if must_find else set()
        self._is_kpt = bool(self.kptfiles) or INTERNAL + "seqindent" in told
        named_root = os.environ.get(ROOT_VARIABLE)
        if named_root and self._given_paths and not self._holds_items(self.cwd):
            self.cwd = os.path.abspath(named_root)
        anchors = [config] if config and config.path and not self.kptfiles else self.kptfiles
        self.top = min((self.directory_of(item) for item in anchors), key=len, default=self.cwd)

    def directory_of(self, item: Item) -> str:
        """The kustomization or kpt package that an item belongs to."""
        if not self.in_place:
            return self.cwd
        if package := item.annotations.get(PACKAGE_PATH):
            return str(package)
        folder = os.path.dirname(item.path)
        if FUNCTION in item.annotations and not self._is_kpt:
            # `kustomize fn run` gives a function its own directory, or the one above `functions`.
            folder = os.path.dirname(folder) if os.path.basename(folder) == "functions" else folder
        else:
            while folder.strip("/") and folder not in self._nested:
                folder = os.path.dirname(folder)
        inside = not os.path.isabs(folder) and not folder.startswith("..")
        return os.path.normpath(os.path.join(self.cwd, folder if inside else ""))

    def file_of(self, item: Item) -> str:
        """The absolute path of an item's file, in place."""
        return os.path.join(item.annotations.get(PACKAGE_PATH) or self.cwd, item.path)

    def folder_of(self, item: Item) -> str:
        return os.path.dirname(self.file_of(item)) if self.in_place else self.cwd

    def tree(self, directory: str) -> Tree:
        if directory not in self._trees:
            if not self.can_see(directory):
                raise InlayError(
                    "the package's files are not visible",
                    remedy="mount the package at /pkg, use `exec` (for `kpt fn eval` and "
                    "`kustomize fn run`, from the package's directory), or keep the "
                    "values in a HelmValues or a local-config ConfigMap",
                    public=True,
                )
            self._trees[directory] = Tree(root_of(directory), directory)
        return self._trees[directory]

    def can_see(self, directory: str) -> bool:
        if self._given_paths:
            return self._holds_items(self.cwd)
        return os.path.isdir(directory) and bool(os.listdir(directory))

    def _holds_items(self, directory: str) -> bool:
        return all(os.path.exists(os.path.join(directory, path)) for path in self._given_paths)

    @cached_property
    def origins(self) -> Origins:
        """Finds the `file:line` of items. Only errors and `explain` need it."""
        from helm_inlay.hosts.kustomize.origins import Origins

        return Origins(self)

    def require_items(self) -> None:
        """Refuse to call an object absent when kustomize has merely not shown it."""
        if self._has_objects:
            return
        from helm_inlay.hosts.kustomize.kustomizations import kustomization_of

        listing = kustomization_of(self.cwd)
        sections = ("resources", "bases", "configMapGenerator", "secretGenerator")
        if listing.get("generators") and any(listing.get(section) for section in sections):
            raise InlayError(
                "a generator sees no other objects",
                remedy="list this HelmValues under `transformers:`, or read the object with "
                "`live: true`",
                public=True,
            )


def _stored_paths(items: list[Item]) -> set[str]:
    """The items' files, less those that an earlier function of this run may have just named."""
    stored = {
        item.path
        for item in items
        if not item.path.endswith(
            (RECORD_ENDING, RELEASE_ENDING, f"{item.kind.lower()}_{item.name}.yaml")
        )
    }
    return stored or {item.path for item in items}


def root_of(directory: str) -> str:
    """The boundary for files: the named root, else the Git work tree, else the directory."""
    if named := os.environ.get(ROOT_VARIABLE):
        return os.path.realpath(named)
    folder = start = os.path.realpath(directory)
    while not os.path.lexists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return start
        folder = os.path.dirname(folder)
    return folder
