"""A batch runs several small builds in one kustomize, which spends most of its time starting.

We write a kustomization that lists each path as a base, and kustomize builds each base by itself.
Only its last steps see them all: it refuses an object twice, hashes names, updates references to
renamed objects, and fills in `vars`. Builds that rename nothing give the same objects together as
apart, and so do those that only hash names which no other build mentions. `entangled` checks that
afterwards.

Many paths have an object of the same name, such as the claim `${APP}` of a component. In the second
such build, we have kustomize turn `apiVersion: v1` into `v1helminlay1` for that kind, and take the
mark off the output again. That is done only for kinds whose version no last step looks at.
"""

from __future__ import annotations

import re
from itertools import permutations
from typing import NamedTuple

from helm_inlay.krm.item import Item, without_hash_suffix
from helm_inlay.krm.resource_list import read_stream
from helm_inlay.kustomize.build.mirror import AS_LISTED, Mirror, write_files
from helm_inlay.kustomize.build.openapi_schema import NO_SCHEMA, SCHEMA_FILE, is_surely_namespaced
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import NAMES
from helm_inlay.kustomize.model.step_effects import renames
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.kustomize.model.without_building import has_local_config, names_of
from helm_inlay.model.data import get, strings, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import API_VERSION
from helm_inlay.yamlio.dump import dump

# Beyond these, kustomize loses more in comparing every object with every other than it saves.
_MOST_BUILDS, _MOST_OBJECTS = 16, 120
_FOLDER = ".helm-inlay-batch"
_END = "EndOfBuild"
_MARK = "helminlay"
_GENERATED = ("ConfigMap", "Secret")
_WHOLE_BUILD_FIELDS = ("vars", "crds", "buildMetadata", "sortOptions", "openapi")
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
_MARKED = re.compile(rf"(?m)^(apiVersion: [a-z][\w./-]*\d){_MARK}\d+$")
_OUR_WORDS = _END.encode(), _MARK.encode()


class _Identity(NamedTuple):
    namespace: str
    kind: str
    name: str


class _Needs(NamedTuple):
    """Builds can share a process only if they need the same of it.

    `references` are the fields in which their `configurations` have kustomize update a name.
    """

    schema: bool
    hashes: bool
    references: frozenset[str]


class Batch:
    """A batch gathers mirrors whose files and objects do not collide, and is built like one."""

    def __init__(self, first: Mirror) -> None:
        self.mirrors: list[Mirror] = []
        self._needs = _needs_of(first)
        self._content: dict[str, bytes] = {}
        self._identities: set[_Identity] = set()
        self._marked_kinds: list[set[str]] = []
        self._objects = 0

    @property
    def is_full(self) -> bool:
        return len(self.mirrors) >= _MOST_BUILDS or self._objects >= _MOST_OBJECTS

    def add(self, mirror: Mirror) -> bool:
        """Add the mirror and return True, unless its files or objects collide with the others'."""
        identities, content = _identities(mirror.tree), self._content
        colliding = {identity.kind for identity in self._identities & identities}
        if (
            _needs_of(mirror) != self._needs
            or not all(_can_be_marked(kind, mirror) for kind in colliding)
            or any(mirror.tree.top.directory == other.tree.top.directory for other in self.mirrors)
            or any(content.get(path, text) != text for path, text in mirror.content.items())
        ):
            return False
        self.mirrors.append(mirror)
        self._marked_kinds.append(colliding)
        self._identities |= identities
        self._objects += len(identities) + 1
        content.update(mirror.content)
        return True

    def write(self, folder: str) -> str:
        """Write the files, and return the directory to build.

        An object of our own follows each build, so that `split` can cut the output there.
        """
        content, resources = dict(self._content), []
        for number, (mirror, marked) in enumerate(
            zip(self.mirrors, self._marked_kinds, strict=True)
        ):
            base = f"../{mirror.tree.top.directory}"
            if marked:
                marking = {"resources": [f"../{base}"], "transformers": [_marker(number, marked)]}
                base = str(number)
                content[f"{_FOLDER}/{base}/{NAMES[0]}"] = to_json(marking).encode()
            end = f"apiVersion: {API_VERSION}\nkind: {_END}\nmetadata: {{name: n{number}}}\n"
            content[f"{_FOLDER}/{number}.yaml"] = end.encode()
            resources += [base, f"{number}.yaml"]
        listing = {"resources": resources, "sortOptions": AS_LISTED}
        if not self._needs.schema:
            content[SCHEMA_FILE], listing["openapi"] = NO_SCHEMA, {"path": f"../{SCHEMA_FILE}"}
        write_files(folder, {**content, f"{_FOLDER}/{NAMES[0]}": to_json(listing).encode()})
        return f"{folder}/{_FOLDER}"

    def digest(self) -> str:
        """Each mirror has one, since only those that are understood share a process."""
        return " ".join(mirror.digest() for mirror in self.mirrors)

    def split(self, output: str) -> list[list[Item] | None]:
        """Return each build's objects, or None for one that must be built by itself after all."""
        builds: list[list[Item]] = [[]]
        for item in read_stream(_MARKED.sub(r"\1", output), "", checked=True):
            if item.kind == _END:
                builds.append([])
            else:
                builds[-1].append(item)
        apart = entangled(builds) | (
            _sharing_a_hashed_name(builds) if self._needs.hashes else set()
        )
        return [
            None if index in apart or any(_MARK in item.text for item in items) else items
            for index, items in enumerate(builds[:-1])
        ]


def _can_be_marked(kind: str, mirror: Mirror) -> bool:
    """kustomize goes by `apiVersion` to tell a cluster-wide kind, and to find some references."""
    tree = mirror.tree
    hashed = {step.data["kind"] for step in _hashed_generators(tree)}
    written = (one for file in tree.resources for one in tree.file_objects.of(file, kind))
    referrers = (referrer for referrer, referent in _REFERENTS.items() if referent == kind)
    return (
        kind.isalnum()
        and all(is_surely_namespaced(one.item) for one in written)
        and kind not in (*hashed, "Pod", "Service")
        and all(names_of(tree, referrer) == [] for referrer in referrers)
        and not any("version" in spec for _, spec in tree.field_specs)
    )


def _marker(number: int, marked: set[str]) -> str:
    """Return the config of the built-in transformer that marks the objects of these kinds."""
    head = {"apiVersion": "builtin", "kind": "SuffixTransformer", "metadata": {"name": "mark"}}
    fields = [{"kind": kind, "path": "apiVersion"} for kind in sorted(marked)]
    return dump({**head, "suffix": f"{_MARK}{number}", "fieldSpecs": fields})


def can_share_a_process(mirror: Mirror) -> bool:
    tree = mirror.tree
    return (
        # kustomize refuses a base that is above the kustomization that lists it.
        not any(node.directory == "." for node in tree.top.nodes)
        and _only_hashes_at_last(mirror)
        and _configures_only_generated_names(tree)
        and len(_identities(tree)) <= _MOST_OBJECTS // 2
        and not any(word in content for content in mirror.content.values() for word in _OUR_WORDS)
    )


def has_no_last_steps(mirror: Mirror) -> bool:
    """Say whether the objects are final once the kustomization's own steps are done."""
    tree = mirror.tree
    is_configured = any(node.listing.get("configurations") for node in tree.top.nodes)
    return _only_hashes_at_last(mirror) and not (is_configured or _hashed_generators(tree))


def _only_hashes_at_last(mirror: Mirror) -> bool:
    tree = mirror.tree
    return not (
        mirror.stops
        or mirror.fetches
        or not tree.is_understood
        or has_local_config(tree)  # A reference may name it, yet it is not in the output.
        or tree.top.listing.get("kind") == "Component"
        or any(node.listing.get(field) for node in tree.top.nodes for field in _WHOLE_BUILD_FIELDS)
        or any(map(_may_rename, tree.top.all_steps))
    )


def _configures_only_generated_names(tree: KustomizeTree) -> bool:
    """A reference that is a whole map, or is to another kind, may take another build's object."""
    try:
        return all(
            owner in _GENERATED and str(spec.get("path")).lower().endswith("name")
            for owner, spec in tree.field_specs
        )
    except InlayError:  # kustomize will say what is wrong with the file.
        return False


def _needs_of(mirror: Mirror) -> _Needs:
    def work_out() -> _Needs:
        references = frozenset(map(to_json, mirror.tree.field_specs))
        return _Needs(mirror.needs_schema, bool(_hashed_generators(mirror.tree)), references)

    return mirror.tree.caches.table("needs of a batch").answer(None, work_out)


def _may_rename(step: kinds.Step) -> bool:
    return step.kind in (kinds.PREFIX, kinds.SUFFIX, kinds.BUILTIN) or renames(step)


def _hashed_generators(tree: KustomizeTree) -> list[kinds.Step]:
    def is_hashed(step: kinds.Step) -> bool:
        listing = tree.node_of(step).listing
        shared = get(listing, ("generatorOptions", "disableNameSuffixHash")) is True
        is_listed = step.place.path[:1] in (("configMapGenerator",), ("secretGenerator",))
        is_unhashed = get(step.data, ("options", "disableNameSuffixHash")) is True
        return not (is_unhashed or (is_listed and shared))

    return list(filter(is_hashed, tree.steps_of(kinds.GENERATOR)))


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


def _sharing_a_hashed_name(builds: list[list[Item]]) -> set[int]:
    """Return the builds of which one may have taken, or hidden, a hashed name of the other."""
    names = [{item.quick_name for item in items if item.kind in _GENERATED} for items in builds]
    stems = [set(map(without_hash_suffix, some)) for some in names]
    texts = ["".join(item.text for item in items) for items in builds]
    found: set[int] = set()
    for one, other in permutations(range(len(builds)), 2):
        for name in names[one]:
            stem = without_hash_suffix(name)
            if stem != name and (stem in stems[other] or name[len(stem) :] in texts[other]):
                found |= {one, other}
    return found


def _identities(tree: KustomizeTree) -> frozenset[_Identity]:
    """Guess which objects a tree has. That is enough, as kustomize refuses an object twice."""

    def in_file(path: str) -> list[tuple[str, str]]:
        text = tree.inputs.text(path)
        return tree.inputs.caches.table("identities").answer(text, lambda: _IDENTITY.findall(text))

    def in_tree() -> frozenset[_Identity]:
        namespace, hashed = str(tree.top.listing.get("namespace")), _hashed_generators(tree)
        found = [_Identity(namespace, *each) for path in tree.resources for each in in_file(path)]
        for step in tree.steps_of(kinds.GENERATOR):
            place = "" if step in hashed else namespace  # A hashed name must be the only one.
            found.append(_Identity(place, step.data["kind"], str(step.data.get("name"))))
        return frozenset(found)

    return tree.caches.table("identities").answer(None, in_tree)
