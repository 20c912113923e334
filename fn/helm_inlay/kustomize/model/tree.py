"""This module answers questions about a kustomization together with all that it includes."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Callable
from functools import cached_property

from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.files.file_view import Disk
from helm_inlay.files.paths import is_within
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import Inputs, KustomizeDir
from helm_inlay.kustomize.model.steps import Step
from helm_inlay.model.caches import Caches
from helm_inlay.model.data import Data, Map, get, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import listed
from helm_inlay.sources import lock
from helm_inlay.yamlio.load import Reader, count_events

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.kustomize.model.file_objects import FileObjects

_OUR_WORDS = (*SHORT_FORMS, "valuesExpr", "HelmValues")


class KustomizeTree:
    """A tree is the kustomization `top` with its bases and components, at any depth.

    `name` says what to call a file in messages. By default that is its path in the repository.
    """

    def __init__(
        self, inputs: Inputs, top: KustomizeDir, name: Callable[[str], str] | None = None
    ) -> None:
        self.inputs = inputs
        self.files = inputs.files
        self.top = top
        self.name = name or inputs.files.origin
        self.caches = Caches()  # Other modules keep here what they have worked out for this tree.

    @classmethod
    def at(cls, directory: str, root: str) -> KustomizeTree:
        """Read a tree for the function, which may read any file that its kustomize can."""
        inputs = Inputs(Disk("/"))
        path = os.path.realpath(directory).lstrip("/") or "."
        top = inputs.node(path) if inputs.kustomization_in(path) else KustomizeDir(path, "", {})
        return cls(inputs, top, lambda file: os.path.relpath(os.path.realpath(f"/{file}"), root))

    def on_disk(self, directory: str) -> str:
        return os.path.normpath(os.path.join(self.files.on_disk(), self.files.origin(directory)))

    @cached_property
    def file_objects(self) -> FileObjects:
        from helm_inlay.kustomize.model.file_objects import FileObjects

        return FileObjects(self.inputs, self.name)

    def problems(self) -> list[InlayError]:
        """Return the errors in the kustomizations themselves, each with its location."""
        found = []
        for place, error in (problem for node in self.top.nodes for problem in node.problems):
            found.append(error.copy())
            found[-1].where = error.where or self.file_objects.where(place)
        return found

    def specs_that_belong_to(self, node: KustomizeDir) -> set[str] | None:
        """Name the specs under `resources:` that this node's run applies, or return None for all.

        A component also sees the specs of the kustomization that uses it. It leaves those alone if
        that kustomization lists the function too.
        """
        if node.listing.get("kind") != "Component":
            return None
        users = [user for user in self.top.nodes if node in user.components]
        if not users or not all(
            any(step.kind == kinds.OURS for step in user.transforming)
            or self.specs_that_belong_to(user) is not None
            for user in users
        ):
            return None
        files = (file for below in node.nodes for file in below.resources)
        return {spec.name for file in files for spec in self.file_objects.of(file, "HelmValues")}

    def node_of(self, step: Step) -> KustomizeDir:
        return self._nodes_by_directory[step.directory]

    @cached_property
    def _nodes_by_directory(self) -> dict[str, KustomizeDir]:
        return {node.directory: node for node in self.top.nodes}

    def steps_of(self, *wanted: str) -> list[Step]:
        return [step for step in self.top.all_steps if step.kind in wanted]

    @property
    def resources(self) -> list[str]:
        return self.top.all_resources

    @cached_property
    def folders(self) -> set[str]:
        return {posixpath.dirname(file) or "." for file in self.resources}

    @cached_property
    def remote(self) -> list[str]:
        return [name for node in self.top.nodes for name in node.remote]

    @property
    def foreign(self) -> list[Step]:
        """These are other people's functions and plugins, validators included."""
        return self.top.foreign_steps

    @cached_property
    def is_understood(self) -> bool:
        """This is true if we may draw conclusions from the text of its files, without a build."""
        from helm_inlay.kustomize.model.understood import is_understood

        return is_understood(self.inputs, self.top)

    @cached_property
    def uses_function(self) -> bool:
        """This is true if it has a spec or a short form, so that Flux could not build it alone."""
        if self.steps_of(kinds.OURS):
            return True
        for step in self.steps_of(kinds.PATCH):
            if _has_our_words(step.text) and (
                not step.documents or any(map(_is_ours, step.documents))
            ):
                return True
        return any(map(self._may_hold_ours, self.resources))

    def _may_hold_ours(self, file: str) -> bool:
        """A file that we cannot parse may hold whatever its words suggest."""
        if not _has_our_words(text := self.inputs.text(file)):
            return False
        try:
            count_events(text, file)
            objects = (
                *self.file_objects.of(file, "HelmRelease"),
                *self.file_objects.of(file, "HelmValues"),
            )
            return any(_is_ours(written.item.data) for written in objects)
        except InlayError:
            return True

    @cached_property
    def may_replace_annotations(self) -> bool:
        """This is true if a step may wipe kustomize's internal annotations, and ours with them.

        kustomize puts them back after a JSON patch, but not after `$patch` or a replacement.
        """
        return any("$patch" in step.text for step in self.steps_of(kinds.PATCH)) or any(
            re.search(r'"metadata(\.annotations)?"', to_json(step.data))
            for step in self.steps_of(kinds.REPLACEMENT)
        )

    @cached_property
    def colliding_generators(self) -> set[Step]:
        from helm_inlay.kustomize.model.name_collisions import colliding_generators

        return colliding_generators(self.top)

    @cached_property
    def field_specs(self) -> list[tuple[str, Map]]:
        """These are the fields that `configurations` add.

        Each comes with its transformer's name or, for `nameReference`, the kind that it refers to.
        """
        found: list[tuple[str, Map]] = []
        for file in dict.fromkeys(file for node in self.top.nodes for file in node.configurations):
            config = next(Reader(self.inputs.text(file), self.name(file)).documents(), None)
            for section in config if isinstance(config, dict) else ():
                for entry in listed(config, section):
                    owner = str(get(entry, ("kind",))) if section == "nameReference" else section
                    specs = listed(entry, "fieldSpecs") if section == "nameReference" else [entry]
                    found += [(owner, spec) for spec in specs if isinstance(spec, dict)]
        return found

    def fixes_references_to(self, kind: str) -> bool:
        """Say whether kustomize itself renames the `valuesFrom` entries of this kind."""
        return any(
            owner == kind
            and str(spec.get("path")).replace("[]", "") == "spec/valuesFrom/name"
            and spec.get("kind") in (None, "HelmRelease")
            for owner, spec in self.field_specs
        )

    @cached_property
    def locked(self) -> list[str]:
        """These are the directories among the inputs that have a lock, deepest first."""
        folders = {node.directory for node in self.top.nodes}
        for folder in self.folders:
            while folder not in folders and is_within(folder, self.top.directory):
                folders.add(folder)
                folder = posixpath.dirname(folder) or "."
        order = {node.directory: index for index, node in enumerate(self.top.nodes)}
        found = [folder for folder in sorted(folders) if lock.exists(self.on_disk(folder))]
        return sorted(found, key=lambda folder: -order.get(folder, len(order)))

    def leads_to(self, directory: str, node: KustomizeDir, file: str) -> bool:
        """Say whether a build of `directory` would include this file of `node` too."""
        listing = [other for other in self.top.nodes if other.directory == directory]
        return (
            any(node in other.nodes for other in listing) if listing else is_within(file, directory)
        )

    def locked_above(self, directory: str, root: str) -> list[str]:
        """List the parent directories that have a lock and include this one, outermost first."""
        found, folder = [], directory
        while folder != root and folder.startswith(root):
            folder = os.path.dirname(folder)
            if lock.exists(folder):
                outer = Inputs(Disk(root)).node(os.path.relpath(folder, root))
                inner = os.path.relpath(directory, root)
                if not outer.file or any(node.directory == inner for node in outer.nodes):
                    found.append(folder)
        return found[::-1]


def _has_our_words(text: str) -> bool:
    return any(word in text for word in _OUR_WORDS)


def _is_ours(document: Data) -> bool:
    """Say whether an object or a patch is a spec, or sets a short form."""
    if isinstance(document, list):
        return bool(re.search(r'"/spec/values(Files|FromResource)|"valuesExpr"', to_json(document)))
    spec = get(document, ("spec",))
    return get(document, ("kind",)) == "HelmValues" or (
        isinstance(spec, dict)
        and (any(map(spec.get, SHORT_FORMS)) or '"valuesExpr"' in to_json(spec.get("valuesFrom")))
    )
