"""Find the file and line of an item's fields.

kustomize does not say, so its inputs are searched.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from helm_inlay.engine.host import Origins
from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize.inputs import Node
from helm_inlay.hosts.kustomize.places import Places, Written
from helm_inlay.hosts.kustomize.selecting import Subject, meet, pointer_path
from helm_inlay.hosts.kustomize.steps import Step, listed, names_through
from helm_inlay.hosts.spots import Spot
from helm_inlay.krm.item import HASH_SUFFIX, Item
from helm_inlay.model.data import MISSING, Data, KeyPath, get, same


class Source:
    """The document that an item came from, its kustomization, and all that was done to it since."""

    def __init__(self, written: Written | None, node: Node, steps: list[Step]) -> None:
        self.written = written
        self.node = node
        self.steps = steps


class TreeOrigins(Origins):
    def __init__(self, top: Node, places: Places, is_here: Callable[[Item, Node], bool]) -> None:
        """`is_here` says whether a spec is listed by that kustomization."""
        self.inputs = places.inputs
        self.top = top
        self.places = places
        self._is_here = is_here
        self._by_kind: dict[str, dict[str, list[Source]]] = {}
        self._found: dict[Item, tuple[Source, Subject]] = {}

    def locate(self, item: Item, path: KeyPath) -> str:
        if item.kind == "HelmValues" and (config := self._config(item)):
            return config.nearest(path)
        if path and (found := self.spots(item, path, get(item.as_written().data, path))):
            return str(found[-1][0])
        written = self.source_of(item).written
        return written.spot.nearest(path) if written and written.spot else ""

    def setters(self, item: Item, path: KeyPath, value: Data) -> list[tuple[str, Data]]:
        return [(str(spot), was) for spot, was in self.spots(item, path, value)]

    def spots(self, item: Item, path: KeyPath, value: Data) -> list[tuple[Spot, Data]]:
        """As `setters`. A step that cannot have given `value` is taken not to have applied."""
        found = list(self._candidates(item, path))
        fitting = [i for i, (_, was) in enumerate(found) if was is MISSING or same(was, value)]
        found = found[: fitting[-1] + 1] if fitting else found
        earlier = [(spot, was) for spot, was in found[:-1] if was is not MISSING]
        return [*earlier, (found[-1][0], value)] if found else []

    def list_entry(self, item: Item, path: KeyPath, entry: Data) -> Spot | None:
        """Where an entry of the list at `path` is written, whichever place it had there."""
        for spot, _ in reversed(list(self._candidates(item, path))):
            candidates: list[Spot] = [*spot.items(), spot.at(("value",)) or spot]
            for candidate in candidates:
                if same(candidate.value(), entry):
                    return candidate
        return None

    def locate_text(self, item: Item, key: str, line: int) -> str:
        text = str(item.mapping_at("data").get(key) or "").removeprefix("\ufeff")
        wanted = text.split("\n")[line - 1 : line]
        texts = list(self._texts(item, key))
        for fits in (text.__eq__, lambda other: other.split("\n")[line - 1 : line] == wanted):
            for other, where in reversed(texts):
                if other is not None and fits(other):
                    return where(line)
        return texts[-1][1](line) if texts else ""

    def is_written(self, item: Item) -> bool:
        """Whether a file or a built-in generator of the tree makes it."""
        return bool(self.source_of(item).written or any(self._generators(item)))

    def source_of(self, item: Item) -> Source:
        return self._identify(item)[0]

    def _identify(self, item: Item) -> tuple[Source, Subject]:
        if item not in self._found:
            source = self._search(item) or Source(None, self.top, [])
            written, steps = source.written, source.steps
            subject = Subject(item.kind, item.group, [*item.names, _unhashed(item)], item)
            if written:
                subject.names += names_through(written.name, steps)
                moves = [step.data for step in steps if step.kind == kinds.NAMESPACE]
                subject.namespaces += [written.namespace or "default", *moves]
            else:
                source.steps = [s for node in reversed(self.top.nodes) for s in node.steps]
                source.steps = list(dict.fromkeys(source.steps))
                subject.names += [s.data["name"] for s, _ in self._generators(item)]
            self._found[item] = source, subject
        return self._found[item]

    def _search(self, item: Item) -> Source | None:
        index = self._index(item.kind)
        found = list(dict.fromkeys(s for name in item.names for s in index.get(name, ())))
        if not found and not item.needs_hash and item.kind not in ("ConfigMap", "Secret"):
            found = list({s for sources in index.values() for s in sources})  # renamed by a patch

        def closeness(source: Source) -> tuple[bool, ...]:
            assert source.written
            moves = [step.data for step in source.steps if step.kind == kinds.NAMESPACE]
            return (
                names_through(source.written.name, source.steps)[-1] == item.name,
                [source.written.namespace, *moves][-1] == item.namespace,
                source.written.namespace in ("", *item.namespaces),
                item.kind == "HelmValues" and source.written.has_spec_of(item),
            )

        found.sort(key=closeness, reverse=True)
        rivals = [s for s in found[1:2] if s.written is not found[0].written]
        return (
            found[0]
            if found and not any(closeness(s) == closeness(found[0]) for s in rivals)
            else None
        )

    def _index(self, kind: str) -> dict[str, list[Source]]:
        if kind not in self._by_kind:
            index: dict[str, list[Source]] = {}
            for node, after in self.top.walk():
                steps = node.steps + after
                for written in (w for file in node.resources for w in self.places.of(file, kind)):
                    source = Source(written, node, steps)
                    for name in {written.name, names_through(written.name, steps)[-1]}:
                        index.setdefault(name, []).append(source)
            self._by_kind[kind] = index
        return self._by_kind[kind]

    def _config(self, item: Item) -> Spot | None:
        for node in self.top.nodes:
            for step in (*node.generating, *node.transforming):
                is_same = step.kind == kinds.OURS and Item(step.data).name == item.name
                if is_same and self._is_here(item, node):
                    return self.places.spot(step.place)
        return None

    def _candidates(self, item: Item, path: KeyPath) -> Iterator[tuple[Spot, Data]]:
        """What each step would set there. The value is `MISSING` if only kustomize knows it."""
        source, subject = self._identify(item)
        last: Data = MISSING
        if source.written and source.written.spot and (spot := source.written.spot.at(path)):
            yield spot, (last := spot.value())
        for step in source.steps:
            if step.kind == kinds.PATCH:
                for index, _ in subject.patched_by(step):
                    for spot, last in _set_by(self.places.patch(step)[index : index + 1], path):
                        yield spot, last
            elif step.kind == kinds.REPLACEMENT:
                for field, at in subject.replaced_by(step):
                    if meet(field, path) and (spot := self.places.spot(step.place.at(*at))):
                        yield spot, MISSING
            elif step.kind == kinds.IMAGES and str(path[-1]).endswith("ontainers"):
                name = get(step.data, ("name",))
                if str(name) in str(last) and (spot := self.places.spot(step.place)):
                    yield spot, MISSING

    def _generators(self, item: Item) -> Iterator[tuple[Step, list[Step]]]:
        names = (*item.names, _unhashed(item))
        for node, after in self.top.walk():
            for step in node.generating:
                if step.kind == kinds.GENERATOR and step.data["kind"] == item.kind:
                    stages = names_through(str(step.data.get("name")), node.steps + after)
                    if stages[-1] in names or stages[0] in names:
                        yield step, after

    def _texts(self, item: Item, key: str) -> Iterator[tuple[str | None, Callable[[int], str]]]:
        """Each text that the key may have been given, the latest last, with its lines' names."""
        for step, _ in sorted(self._generators(item), key=lambda found: -len(found[1])):
            if file := step.data["files"].get(key):
                yield self.inputs.text(file), _lines_of(self.places.name(file))
            for file in filter(None, step.data["envs"]):
                for number, row in enumerate(self.inputs.text(file).splitlines(), 1):
                    if row.strip().startswith(f"{key}="):
                        yield row.partition("=")[2], _always(f"{self.places.name(file)}:{number}")
            for index, literal in enumerate(listed(step.data, "literals")):
                name, _, text = str(literal).partition("=")
                if name == key and (spot := self.places.spot(step.place.at("literals", index))):
                    yield text, spot.line_of_text
        for spot, text in self._candidates(item, ("data", key)):
            yield (text, spot.line_of_text) if isinstance(text, str) else (None, _always(str(spot)))


def _set_by(documents: list[Spot], path: KeyPath) -> Iterator[tuple[Spot, Data]]:
    for document in documents:
        if spot := document.at(path):
            yield spot, spot.value()
        for operation in document.items():
            pointer, kind = pointer_path(operation.text("path")), operation.text("op")
            if kind == "test" or not meet(pointer, path):
                continue
            value = operation.at(("value",))
            if len(pointer) > len(path) or kind in ("copy", "move"):
                yield operation, MISSING
            elif value and (spot := value.at(path[len(pointer) :])):
                yield spot, spot.value()


def _unhashed(item: Item) -> str:
    return re.sub(HASH_SUFFIX, "", item.name)


def _lines_of(file: str) -> Callable[[int], str]:
    return lambda line: f"{file}:{line}"


def _always(where: str) -> Callable[[int], str]:
    return lambda _: where
