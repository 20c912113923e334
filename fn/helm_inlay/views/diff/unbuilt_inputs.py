"""This finds the changes whose effect only Flux can build: remote bases and encrypted patches.

They are given as objects of the kinds `RemoteBase` and `File`, as the real ones are not known.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import zip_longest

from helm_inlay.fleet.paths.path_build import printable_address
from helm_inlay.krm.item import Item
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.model.data import to_json
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.sources.source import has_ciphertext
from helm_inlay.views.built_releases import SelectedPath
from helm_inlay.views.diff.field_changes import FieldChange, FieldValue
from helm_inlay.views.diff.object_change import ObjectChange, ObjectId, ObjectVersion
from helm_inlay.views.failures import fails_without_its_base

_LISTS_OBJECTS = ("resources", "bases", "components", "configMapGenerator", "secretGenerator")
_ENCRYPTED = "it is encrypted, and Flux decrypts it before it builds"
_WITH_A_BASE = "it is built with a remote base, whose objects are not seen"


def remote_bases_of(path: SelectedPath | None) -> dict[str, Location]:
    """Return the address and the line of each remote base that our build leaves out."""
    if not path or path.kustomization.path_build.fetches:
        return {}
    tree, found = path.kustomization.path_build.tree, {}
    for node in tree.top.nodes:
        lines = tree.inputs.text(node.file).split("\n") if node.remote and node.file else []
        for address in node.remote:
            number = next((n for n, line in enumerate(lines, 1) if address in line), 0)
            found[address] = Location(tree.name(node.file or node.directory), number)
    return found


def unbuilt_changes(old: SelectedPath | None, new: SelectedPath | None) -> Iterator[ObjectChange]:
    """Compare one path at both revisions."""
    path = new or old
    assert path
    cluster = path.cluster_name
    before, after = remote_bases_of(old), remote_bases_of(new)
    gone = [_address(one, before[one]) for one in before if one not in after]
    come = [_address(one, after[one]) for one in after if one not in before]
    for was, now in zip_longest(gone, come):
        first, second = (_version(side.source) if side else None for side in (was, now))
        name = ObjectId("", "RemoteBase", "", path.kustomization.place)
        yield ObjectChange(name, cluster, first, second, [FieldChange("address", was, now)])
    if not old or not new:
        return
    is_unbuilt = any(fails_without_its_base(one.cluster, one.kustomization) for one in (old, new))
    earlier, later = (_unbuilt_files(one, is_unbuilt=is_unbuilt) for one in (old, new))
    for file in {**earlier, **later}:
        texts = earlier.get(file), later.get(file)
        is_moved = None in texts and all(
            (texts[0] or texts[1]) in side.values() for side in (earlier, later)
        )
        is_only_new_to_us = None in texts and bool(before) != bool(after)
        if texts[0] != texts[1] and not is_moved and not is_only_new_to_us:
            first, second = (None if text is None else _version(Location(file)) for text in texts)
            cause = _ENCRYPTED if has_ciphertext(to_json(texts)) else _WITH_A_BASE
            yield ObjectChange(ObjectId("", "File", "", file), cluster, first, second, [], cause)


def _address(address: str, source: Location) -> FieldValue:
    return FieldValue(printable_address(address), source, ("address",))


def _version(source: Location = NOWHERE) -> ObjectVersion:
    return ObjectVersion(Item({}), source)


def _unbuilt_files(path: SelectedPath, *, is_unbuilt: bool) -> dict[str, str]:
    """Return the content of each file whose effect our build lacks, wholly or in part."""
    tree = path.kustomization.path_build.tree
    text, has_base = tree.inputs.text, bool(remote_bases_of(path))
    patches = [step.file for step in tree.steps_of(kinds.PATCH) if step.file]
    envs = [file for step in tree.steps_of(kinds.GENERATOR) for file in step.data["envs"] if file]
    files = [file for file in (*patches, *envs) if has_ciphertext(text(file))]
    files += tree.top.all_paths if is_unbuilt else patches if has_base else []
    found = {tree.name(file): text(file) for file in files}
    for node in tree.top.nodes if has_base or is_unbuilt else ():
        if node.file and (is_unbuilt or any(one.remote for one in node.nodes)):
            skipped = () if is_unbuilt else _LISTS_OBJECTS
            listing = {
                key: [one for one in value if one not in node.remote]
                if isinstance(value, list)
                else value
                for key, value in sorted(node.listing.items())
                if key not in skipped
            }
            found[tree.name(node.file)] = to_json(listing)
    return found
