"""A record lets a later run undo the work of a run that could not see the rest of the build.

A run in a container must inline at once. A later run starts again from its record, unless the
inlined values or their sources have been changed in between.

kustomize's time grows with the square of the number of objects, so one record serves all releases.
Its content is one compressed string, which no transformer or patch can reach into.
"""

from __future__ import annotations

import binascii
import json
import zlib
from collections.abc import Callable

from helm_inlay.engine.hosting import record as stored
from helm_inlay.engine.hosting.record import VERSION
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release, with_fields
from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.engine.stack.builder import Reference, StackBuilder
from helm_inlay.krm.item import (
    INTERNAL,
    LOCAL_CONFIG,
    NEEDS_HASH,
    Item,
    with_metadata,
    without_annotations,
)
from helm_inlay.krm.package import Package
from helm_inlay.model.data import Map, same, to_json
from helm_inlay.model.dollars import SUBSTITUTE, unpack
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import API_VERSION, GROUP, RECORD_KIND, RELEASE_GROUP

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.kustomize.model.tree import KustomizeTree


class KustomizeRecords:
    """This class restores releases from the records of earlier runs, and writes this run's.

    The content has one line of JSON for each release, and a last line with the objects that were
    dropped.
    """

    def __init__(
        self, package: Package, config: Item | None, read_tree: Callable[[], KustomizeTree]
    ) -> None:
        self.package = package
        self._config = config
        self._read_tree = read_tree
        self._name = ""
        self._compressor = zlib.compressobj(1)
        self._chunks: list[bytes] = []

    def restore(self, releases: list[Release], catalog: Catalog) -> None:
        by_item = {release.item: release for release in releases}
        consumed = []
        for record in self.package.of_kind(RECORD_KIND, GROUP):
            stored.check_version(record)
            try:
                lines = zlib.decompress(binascii.a2b_base64(record.data["content"])).split(b"\n")
            except (KeyError, TypeError, ValueError, zlib.error):
                raise InlayError(
                    f"{record.label} is damaged", remedy="no patch may change it"
                ) from None
            record.dropped = True
            moved: dict[str, str] = {}
            for line in map(json.loads, lines[:-1]):
                if item := self._find(line, record):
                    moved[line["namespace"]] = item.namespace
                    _restore(by_item[item], line["state"], record, catalog)
            for data in json.loads(lines[-1]):
                consumed.append(self.package.add(_renamed(Item(data), record, moved)))
                catalog.of_item(consumed[-1])
        self._refuse_steps_since([r.item for r in releases if r.earlier_run.record], consumed)

    def keep(self, builder: StackBuilder, plan: Plan) -> None:
        item = builder.release.item
        self._name = self._name or f"{item.namespace}.{item.name}.inlay".lstrip(".")
        line = {
            "name": item.name,
            "namespace": item.namespace,
            "renames": len(item.names) - 1,
            "state": _capture(builder, plan),
        }
        self._chunks.append(self._compressor.compress(f"{to_json(line)}\n".encode()))

    def finish(self, dropped: list[Item]) -> None:
        if not self._name:
            return
        last = to_json([item.data for item in dropped]).encode()
        content = b"".join(
            [*self._chunks, self._compressor.compress(last), self._compressor.flush()]
        )
        metadata = {"name": self._name, "annotations": {LOCAL_CONFIG: "true"}}
        head = {
            "apiVersion": API_VERSION,
            "kind": RECORD_KIND,
            "metadata": metadata,
            "version": VERSION,
        }
        self.package.add(
            Item({**head, "content": binascii.b2a_base64(content, newline=False).decode()})
        )

    def _refuse_steps_since(self, releases: list[Item], consumed: list[Item]) -> None:
        """Refuse a step since the earlier run that is aimed at inlined values or their sources.

        The objects cannot show this: a patch leaves no trace if it sets what is there already, or
        if its target was dropped.
        """
        from helm_inlay.kustomize.host.steps_since_record import touched_since_a_run

        tree = self._read_tree()
        for item, step in touched_since_a_run(tree.top, self._config, releases, consumed):
            raise _touched(item).at(where=tree.file_objects.where(step.place))

    def _find(self, line: Map, record: Item) -> Item | None:
        """Find the release that had this name then, and has been renamed along with the record."""
        then = line["renames"]
        namespace = line["namespace"]
        near = [
            *self.package.named(
                "HelmRelease", RELEASE_GROUP, line["name"], record.namespace or namespace
            )
        ]
        found = [
            item
            for item in near or self.package.named("HelmRelease", RELEASE_GROUP, line["name"])
            if item.record is None
            and item.names[then : then + 1] == [line["name"]]
            and item.namespaces[then : then + 1] == [namespace or "default"]
            and item.was_renamed_with(record)
        ]
        renames = len(record.history("prefixes")) + len(record.history("suffixes"))
        return max(found, key=lambda item: len(item.names) - then >= renames, default=None)


def _touched(item: Item) -> InlayError:
    return InlayError(
        f"{item.label} is changed after a run that had to inline it, as it could not see the rest "
        "of the build",
        remedy="list the function only in the outermost kustomization, or use `helm-inlay build`",
    )


def _capture(builder: StackBuilder, plan: Plan) -> Map:
    references: list[Map] = []
    layers = []
    for level in (*builder.lower, *builder.upper):
        if isinstance(level, Reference):
            stays = level.item and level.item in plan.referents
            references.append(
                {**level.ref, "name": level.item.name} if level.item and stays else level.ref
            )
        else:
            layers.append(stored.stored_layer(level, plan))
    inlaid = {**stored.written_by(plan), "layers": layers, "anchors": builder.anchors}
    values = stored.packed(builder.release.field("values"), plan.stack.own)
    return stored.filled(
        {"valuesFrom": references, "values": values, "inlaid": stored.filled(inlaid)}
    )


def _restore(release: Release, state: Map, record: Item, catalog: Catalog) -> None:
    inlaid = state.get("inlaid") or {}
    for field in ("values", "valuesFrom"):
        if (now := release.field(field)) != (was := inlaid.get(field) or type(now)()) and not same(
            now, was
        ):
            raise _touched(release.item)
    past = release.earlier_run = stored.earlier_run_of(release, inlaid, record, catalog)
    past.below = [stored.restored_layer(layer, past, catalog) for layer in inlaid.get("layers", ())]
    past.anchors = inlaid.get("anchors", "")
    fields = {field: release.field(field) for field in SHORT_FORMS}
    fields.update(values=unpack(state.get("values") or {}), valuesFrom=state.get("valuesFrom"))
    release.data = with_fields(release.data, fields)
    if inlaid.get("shielded"):
        release.data = without_annotations(release.data, SUBSTITUTE)


def _renamed(item: Item, record: Item, moved: dict[str, str]) -> Item:
    """Return a dropped ConfigMap as it would be by now, had it stayed in the build."""
    prefixes, suffixes = record.history("prefixes"), record.history("suffixes")
    name = "".join(reversed(prefixes)) + item.name + "".join(suffixes)
    namespace = moved.get(item.namespace, item.namespace) if item.namespace else record.namespace
    history = {
        "previousNames": item.names,
        "previousNamespaces": item.namespaces,
        "previousKinds": [item.kind] * len(item.names),
        "prefixes": item.history("prefixes") + prefixes,
        "suffixes": item.history("suffixes") + suffixes,
    }
    annotations = {
        INTERNAL + field: ",".join(values) for field, values in history.items() if values
    }
    own = item.authored()["metadata"].get("annotations", {})
    data = with_metadata(item.data, "annotations", {**own, **annotations, NEEDS_HASH: "enabled"})
    data["metadata"].update({"name": name, **({"namespace": namespace} if namespace else {})})
    restored = Item(data)
    restored.record = record
    return restored
