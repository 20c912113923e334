"""This module finds a release's holders in a kpt package, and chooses the file for each.

A holder is a ConfigMap or Secret that we generate for the values that stay by reference.
"""

from __future__ import annotations

import os
import re

from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.release import Release
from helm_inlay.kpt.file_names import SECRET_ENDING, file_for
from helm_inlay.kpt.package_host import PackageHost
from helm_inlay.kpt.record_pairing import RecordPairing
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, get
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.source import has_ciphertext

_INLAY = "-inlay"
_ENDINGS = rf"{_INLAY}(-verbatim|-follow-[0-9a-f]{{8}})?"


def claim_holders(pairs: list[RecordPairing], host: PackageHost) -> set[Item]:
    """Give each release the holders that earlier renders made for it, and return them all.

    The release's own file is searched first. If that file is a copy, the holders in it may still be
    named after the original release.
    """
    taken: set[Item] = set()
    for in_file in (True, False):
        for each in pairs:
            item, record = each.release.item, each.record
            for kind, name in _holders_named(each):
                names = (name, renamed(name, item.name))
                if any(held.kind == kind and held.name in names for held in each.holders):
                    continue
                found = [
                    held
                    for known in names
                    for held in host.package.named(kind, "", known)
                    if held not in taken
                    and held.namespace in (item.namespace, record.namespace)
                    and (
                        host.file_of(held) == host.file_of(item)
                        if in_file
                        else _is_near(held, each, host)
                    )
                ]
                if found:
                    folder = host.folder_of(item)
                    each.holders.append(max(found, key=lambda i: host.folder_of(i) == folder))
                    taken.add(each.holders[-1])
    return taken


def drop_leftovers(releases: list[Release], claimed: set[Item], host: PackageHost) -> None:
    """Drop each emitted Secret that no release has claimed.

    Git ignores the Secret's file, and so leaves it there when it checks out a version of the
    release that has no use for it.
    """
    secrets = [
        item
        for release in releases
        for item in host.package.named("Secret", "", renamed(_INLAY, release.item.name))
        if host.folder_of(item) == host.folder_of(release.item)
        and os.path.basename(item.path) == file_for(release.item, "", SECRET_ENDING)
    ]
    for item in secrets:
        item.dropped = item not in claimed


def holders_in(record: Item) -> list[Map]:
    """Return the kind and name of each holder that the record lists."""
    return record.mapping_at("inlaid").get("holders") or []


def renamed(holder: str, release: str) -> str:
    """Return the name that a holder has when its release is called `release`."""
    return release + holder[holder.rfind(_INLAY) :]


def is_holder_of(record: Item, ref: Data) -> bool:
    """Say whether an entry of `valuesFrom` names an object that a render made for this release."""
    name = get(ref, ("name",))
    own = [get(entry, ("name",)) for entry in record.data.get("valuesFrom") or ()]
    return name not in own and bool(re.fullmatch(re.escape(record.name) + _ENDINGS, str(name)))


def place_holders(
    release: Release, plan: Plan, added: dict[tuple[Item, tuple[str, str]], Item], host: PackageHost
) -> None:
    """Move each holder to its file. `added` has the holders that this run has created.

    A Secret that is not encrypted gets a file of its own, which Git must ignore. Any other holder
    stays in the release's package.
    """
    item = release.item
    in_clear = {
        (ref["kind"], ref["name"])
        for entry, refs in plan.placed.items()
        if entry.is_secret and not has_ciphertext(entry.text or "")
        for ref in refs
    }
    secret_file = file_for(item, os.path.dirname(item.path), SECRET_ENDING)
    for key in plan.holders.objects:
        earlier = [held for held in release.earlier_run.holders if (held.kind, held.name) == key]
        holder = earlier[0] if earlier else added[item, key]
        if not earlier:
            _refuse_hidden(holder, release, host)
        if key[0] == "Secret" and not _keep_known_keys(holder, item, host):
            continue
        is_home = host.directory_of(holder) == host.directory_of(item)
        if key in in_clear:
            host.require_ignored(secret_file, item)
            if earlier and not holder.path.endswith(SECRET_ENDING):
                moved = f"its Secret moved from {holder.path} to {secret_file}"
                host.notes.append((item, f"{moved}; if it was committed, change the secret"))
            if not is_home or holder.path != secret_file:
                _move(holder, secret_file, item, host)
        elif not is_home or holder.path.endswith(SECRET_ENDING):
            _move(holder, item.path, item, host)


def _refuse_hidden(holder: Item, release: Release, host: PackageHost) -> None:
    """Refuse a holder that is on disk but was not passed to us, as it would be written twice."""
    record = release.earlier_run.record
    named = {"kind": holder.kind, "name": holder.name}
    if not record or named not in holders_in(record):
        return
    item = release.item
    for path in (item.path, file_for(item, os.path.dirname(item.path), SECRET_ENDING)):
        probe = Item(holder.data)
        probe.place_in(path, item)
        if where := host.origins.locate(probe, ()):
            raise InlayError(
                f"{holder.label} was not passed to the function",
                where,
                remedy="let the step's selectors and .krmignore include it",
            )


def _holders_named(each: RecordPairing) -> list[tuple[str, str]]:
    """Return the kind and name of each holder that the record or the release names."""
    recorded = holders_in(each.record)
    refs = get(each.release.data, ("spec", "valuesFrom"))
    named = [r for r in (refs if isinstance(refs, list) else ()) if is_holder_of(each.record, r)]
    return list(dict.fromkeys((str(r.get("kind")), str(r.get("name"))) for r in recorded + named))


def _is_near(held: Item, each: RecordPairing, host: PackageHost) -> bool:
    item = each.release.item
    if each.is_copy:
        own_name = held.name == renamed(held.name, item.name) and held.namespace == item.namespace
        return own_name and host.folder_of(held) == host.folder_of(item)
    return host.directory_of(held) in map(host.directory_of, (item, each.record))


def _keep_known_keys(holder: Item, release: Item, host: PackageHost) -> bool:
    """Remove the empty stand-ins for a parent package's secrets, and say if the holder remains.

    Flux must fail on a key that is missing. With an empty key it would go on without the values.
    """
    data = holder.data.get("data") or {}
    known = {key: text for key, text in data.items() if text}
    if len(known) < len(data):
        lacks = f"{holder.label} lacks what a parent package emits"
        host.notes.append((release, f"{lacks}, until that package is rendered"))
        rest = {key: value for key, value in holder.data.items() if key != "data"}
        holder.replace({**rest, "data": known} if known else rest)
        holder.dropped = not known and "stringData" not in rest
    return not holder.dropped


def _move(holder: Item, path: str, release: Item, host: PackageHost) -> None:
    holder.dropped = True
    host.package.add(Item(holder.authored())).place_in(path, release)
