"""A batch runs several small builds in one kustomize, which spends most of its time starting.

We write a kustomization that lists each path as a base, and kustomize builds each base by itself.
Only its last steps see them all: it hashes names, updates references to renamed objects, and fills
in `vars`. So builds that need none of these give the same objects together as apart. The one
exception is checked afterwards, by `entangled`.
"""

from __future__ import annotations

import re

from helm_inlay.krm.item import Item
from helm_inlay.krm.resource_list import read_stream
from helm_inlay.kustomize.build.mirror import AS_LISTED, Mirror, write_files
from helm_inlay.kustomize.build.openapi_schema import NO_SCHEMA, SCHEMA_FILE
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import NAMES
from helm_inlay.kustomize.model.step_effects import renames
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.kustomize.model.without_building import has_local_config
from helm_inlay.model.data import get, strings, to_json
from helm_inlay.model.spec import API_VERSION

# Beyond these, kustomize loses more in comparing every object with every other than it saves.
_MOST_BUILDS, _MOST_OBJECTS = 16, 120
_FOLDER = ".helm-inlay-batch"
_END = "EndOfBuild"
_WHOLE_BUILD_FIELDS = ("vars", "configurations", "crds", "buildMetadata", "sortOptions", "openapi")
# Each of these kinds refers to another by name and namespace. kustomize may take that namespace
# from any object of that name in the build.
_REFERENTS = {
    "RoleBinding": "ServiceAccount",
    "ClusterRoleBinding": "ServiceAccount",
    "MutatingWebhookConfiguration": "Service",
    "ValidatingWebhookConfiguration": "Service",
    "Node": "ConfigMap",
}
_IDENTITY = re.compile(r"(?m)^kind: *(\S+)\n(?:(?!---).*\n)*?  name: *(?:&\w+ +)?(\S+)")


class Batch:
    """A batch gathers mirrors whose files and objects do not collide, and is built like one."""

    def __init__(self, first: Mirror) -> None:
        self.mirrors: list[Mirror] = []
        self._needs_schema = first.needs_schema
        self._content: dict[str, bytes] = {}
        self._identities: set[tuple[str, ...]] = set()

    @property
    def is_full(self) -> bool:
        return len(self.mirrors) >= _MOST_BUILDS or len(self._identities) >= _MOST_OBJECTS

    def add(self, mirror: Mirror) -> bool:
        """Add the mirror and return True, unless its files or objects collide with the others'."""
        identities, content = _identities(mirror.tree), self._content
        if (
            mirror.needs_schema != self._needs_schema
            or not self._identities.isdisjoint(identities)
            or any(content.get(path, text) != text for path, text in mirror.content.items())
        ):
            return False
        self.mirrors.append(mirror)
        self._identities |= identities
        content.update(mirror.content)
        return True

    def write(self, folder: str) -> str:
        """Write the files, and return the directory to build.

        A marker object follows each build, so that `split` can cut the output there.
        """
        content, resources = dict(self._content), []
        for number, mirror in enumerate(self.mirrors):
            end = f"apiVersion: {API_VERSION}\nkind: {_END}\nmetadata: {{name: n{number}}}\n"
            content[f"{_FOLDER}/{number}.yaml"] = end.encode()
            resources += [f"../{mirror.tree.top.directory}", f"{number}.yaml"]
        listing = {"resources": resources, "sortOptions": AS_LISTED}
        if not self._needs_schema:
            content[SCHEMA_FILE], listing["openapi"] = NO_SCHEMA, {"path": f"../{SCHEMA_FILE}"}
        write_files(folder, {**content, f"{_FOLDER}/{NAMES[0]}": to_json(listing).encode()})
        return f"{folder}/{_FOLDER}"

    def split(self, output: str) -> list[list[Item]]:
        builds: list[list[Item]] = [[]]
        for item in read_stream(output, "", checked=True):
            if item.kind == _END:
                builds.append([])
            else:
                builds[-1].append(item)
        return builds[:-1]


def can_share_a_process(mirror: Mirror) -> bool:
    tree = mirror.tree
    return (
        # kustomize refuses a base that is above the kustomization that lists it.
        not any(node.directory == "." for node in tree.top.nodes)
        and has_no_last_steps(mirror)
        and len(_identities(tree)) <= _MOST_OBJECTS // 2
    )


def has_no_last_steps(mirror: Mirror) -> bool:
    """Say whether the objects are final once the kustomization's own steps are done."""
    tree = mirror.tree
    return not (
        mirror.stops
        or mirror.fetches
        or not tree.is_understood
        or has_local_config(tree)  # A reference may name it, yet it is not in the output.
        or tree.top.listing.get("kind") == "Component"
        or any(node.listing.get(field) for node in tree.top.nodes for field in _WHOLE_BUILD_FIELDS)
        or any(_may_rename(step, tree) for step in tree.top.all_steps)
        or any(_END in tree.inputs.text(file) for file in tree.resources)
    )


def _may_rename(step: kinds.Step, tree: KustomizeTree) -> bool:
    if step.kind == kinds.GENERATOR:
        listings = (node.listing for node in tree.top.nodes if node.directory == step.directory)
        shared = any(
            get(listing, ("generatorOptions", "disableNameSuffixHash")) is True
            for listing in listings
        )
        is_listed = step.place.path[:1] in (("configMapGenerator",), ("secretGenerator",))
        is_unhashed = get(step.data, ("options", "disableNameSuffixHash")) is True
        return not (is_unhashed or (is_listed and shared))
    return step.kind in (kinds.PREFIX, kinds.SUFFIX, kinds.BUILTIN) or renames(step)


def entangled(builds: list[list[Item]]) -> set[int]:
    """Return the builds with a reference whose namespace may come from another build's object."""
    found = set()
    for index, item in ((i, item) for i, items in enumerate(builds) for item in items):
        if kind := _REFERENTS.get(item.kind):
            others = (other for items in builds if items is not builds[index] for other in items)
            names = {other.quick_name for other in others if other.kind == kind}
            if not names.isdisjoint(strings({**item.data, "metadata": None})):
                found.add(index)
    return found


def _identities(tree: KustomizeTree) -> frozenset[tuple[str, ...]]:
    """Guess which objects a tree has. That is enough, as kustomize refuses an object twice."""

    def in_file(path: str) -> list[tuple[str, str]]:
        by_file = tree.inputs.caches.table("identities")
        return by_file.answer(path, lambda: _IDENTITY.findall(tree.inputs.text(path)))

    def in_tree() -> frozenset[tuple[str, ...]]:
        namespace = str(tree.top.listing.get("namespace"))
        found = [(namespace, *identity) for path in tree.resources for identity in in_file(path)]
        return frozenset([("directory", tree.top.directory), *found])

    return tree.caches.table("identities").answer(None, in_tree)
