"""A pending spec has picked a release, and travels on it until the one run that inlines.

It is kept in an annotation with kustomize's own internal prefix, which a JSON patch cannot remove.
It is compressed, so that no `vars` or replacement can reach into it.
"""

from __future__ import annotations

import binascii
import json
import zlib

from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.reading.scope import Member
from helm_inlay.engine.release import FunctionListing, Generation, Release, SpecSettings
from helm_inlay.engine.specs.collect import Spec, decode_spec
from helm_inlay.krm.item import PENDING, Item, without_annotations
from helm_inlay.model.data import Map, map_strings, strings, to_json, without
from helm_inlay.model.dollars import pack, unpack
from helm_inlay.sources.read_target import ReadTarget
from helm_inlay.sources.source import LiveObject, PackageObject, Source


def leave_pending(release: Release, *, with_copy: bool) -> None:
    """Store on the release the specs that have picked it.

    `with_copy` stores them in a field too, for a build that may replace all annotations at once.
    """
    listings = [
        s for s in release.listings if s.specs or s.settings.variables or s.settings.context
    ]
    if listings:
        content = to_json(
            [_stored_listing(listing, release.generation) for listing in listings]
        ).encode()
        encoded = binascii.b2a_base64(zlib.compress(content, 1), newline=False)
        release.item.annotate({PENDING: encoded.decode()})
        if with_copy:
            release.item.replace({**release.item.data, PENDING: encoded.decode()})


def _stored_listing(listing: FunctionListing, generation: Generation | None) -> Map:
    specs = []
    for spec in listing.specs:
        stored: Map = {"data": spec.item and spec.item.authored(), "config": spec.is_config}
        if generation and generation.spec is spec:
            stored["made"] = (
                pack(generation.template),
                _stored_each(generation.each.source) if generation.each else None,
                generation.each.identity if generation.each else {},
            )
        specs.append(stored)
    return {
        "settings": vars(listing.settings),
        "release": Item(listing.release).authored(),
        "specs": specs,
    }


def _stored_each(each: Source) -> Map:
    if isinstance(each, LiveObject):
        target = each.context
        return {
            "live": [target.context, *each.remote.split(" ")[:2]],
            "cluster": target.cluster,
            "named": target.is_named,
        }
    return {"item": each.load()}


class PendingSpecs:
    """This class gives releases their pending specs back. It decodes each spec only once."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.specs: dict[str, Spec] = {}

    def restore(self, release: Release) -> None:
        encoded = release.item.annotations.get(PENDING) or release.item.data[PENDING]
        content = zlib.decompress(binascii.a2b_base64(encoded))
        release.data = without(without_annotations(release.data, PENDING), (PENDING,))
        release.item.replace(release.data)
        for stored in json.loads(content):
            listing = FunctionListing(SpecSettings(**stored["settings"]), stored["release"])
            release.listings.append(listing)
            for spec in stored["specs"]:
                listing.specs.append(self._spec(spec, listing.settings.directory))
                if "made" in spec:
                    self._restore_generation(release, listing.specs[-1], *spec["made"])

    def _spec(self, stored: Map, directory: str) -> Spec:
        key, host = to_json([stored["data"], stored["config"], directory]), self.catalog.host
        if key not in self.specs:
            data = stored["data"]
            self.specs[key] = (
                decode_spec(Item(data), directory, host) if data else Spec.empty(directory, host)
            )
            self.specs[key].is_config = stored["config"]
        return self.specs[key]

    def _restore_generation(
        self, release: Release, spec: Spec, template: Map, each: Map | None, identity: Map
    ) -> None:
        source: Source | None = None
        if each and "live" in each:
            catalog = self.catalog.locked_at(spec.directory, release.item)
            context, api_version, kind = each["live"]
            target = ReadTarget(each.get("cluster", ""), context, is_named=each.get("named", False))
            source = catalog.live_object(
                target, api_version, kind, identity.get("namespace", ""), identity["name"]
            )
        elif each:
            source = PackageObject(Item(each["item"]))
        release.generation = Generation(
            spec, unpack(template), Member(source, identity) if source else None
        )
        # On its way through kustomize, each string has lost what its `$` means.
        made = release.generation.template["spec"].get("values")
        if marked := {text: text for text in strings(made) if type(text) is not str}:
            values = map_strings(release.field("values"), lambda text: marked.get(text, text))
            release.data = {**release.data, "spec": {**release.spec, "values": values}}
