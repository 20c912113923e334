"""This module finds the file and line that set each field of a built object.

kustomize does not say, so we search its inputs. Take `spec.values.replicas: 3` of the release
`prod-web`. We find the document `web` in a base, because the overlay's `namePrefix` turns that name
into `prod-web`. Then we go through the patches that are aimed at it, in order. The last one that
can have written 3 is the origin.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

from helm_inlay.engine.origins import Origins
from helm_inlay.krm.item import Item, without_hash_suffix
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.file_objects import FileObject
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.patch_targets import Subject, edits_of, meet, pointer_path
from helm_inlay.kustomize.model.step_effects import renames
from helm_inlay.kustomize.model.steps import Step, names_through
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import MISSING, Data, KeyPath, get, map_strings, same, strings
from helm_inlay.model.location import NOWHERE, Location
from helm_inlay.model.typed_fields import listed
from helm_inlay.yamlio.positions import Position
from helm_inlay.yamlio.positions import documents as documents_in


class ItemHistory:
    """An item's history is its document, its kustomization, and the steps that followed."""

    def __init__(self, written: FileObject | None, node: KustomizeDir, steps: list[Step]) -> None:
        self.written = written
        self.node = node
        self.steps = steps


class _Write:
    """A write is what one step would put at a field.

    `value` is `MISSING` if only kustomize knows it. `added` is what a JSON patch puts inside the
    field.
    """

    def __init__(self, position: Position, value: Data = MISSING, added: Data = MISSING) -> None:
        self.position = position
        self.value = value
        self.added = added


class TreeOrigins(Origins):
    """These origins locate the fields of the objects that one tree builds.

    `spec_homes` has the directory of the kustomization that lists each spec. `in_flux` finds a
    field of the Flux Kustomization.
    """

    def __init__(
        self,
        tree: KustomizeTree,
        spec_homes: dict[Item, str],
        in_flux: Callable[[KeyPath], Position | None] | None = None,
    ) -> None:
        self.inputs = tree.inputs
        self.top = tree.top
        self.file_objects = tree.file_objects.with_flux(in_flux) if in_flux else tree.file_objects
        self._on_disk = tree.on_disk
        self._spec_homes = spec_homes
        self._by_kind: dict[str, dict[str, list[ItemHistory]]] = {}
        self._found: dict[Item, tuple[ItemHistory, Subject]] = {}
        self._aimed: dict[Item, list[tuple[Step, list[tuple[int, Data]]]]] = {}

    def locate(self, item: Item, path: KeyPath) -> Location:
        if item.kind == "HelmValues" and (config := self._config(item)):
            return config.nearest(path)
        if path and (found := self.positions(item, path, get(item.as_written().data, path))):
            return found[-1][0].location
        written = self.history_of(item).written
        return written.position.nearest(path) if written and written.position else NOWHERE

    def setters(self, item: Item, path: KeyPath, value: Data) -> list[tuple[Location, Data]]:
        return [(position.location, was) for position, was in self.positions(item, path, value)]

    def positions(self, item: Item, path: KeyPath, value: Data) -> list[tuple[Position, Data]]:
        """Return each position that set the field, with what it set. The last one gave `value`.

        A later step that cannot have given `value` is taken not to have applied.
        """
        found = [(write.position, write.value) for write in self._writes(item, path)]
        fitting = [i for i, (_, was) in enumerate(found) if was is MISSING or same(was, value)]
        found = found[: fitting[-1] + 1] if fitting else found
        earlier = [(position, was) for position, was in found[:-1] if was is not MISSING]
        return [*earlier, (found[-1][0], value)] if found else []

    @cached_property
    def flux_may_set_values(self) -> bool:
        """This is true if a field of the Flux Kustomization may write into a release's values."""
        steps = [step for step in self.top.all_steps if not step.place.file]
        edits = (edit for step in steps for each in step.documents for edit in edits_of(each))
        return any(step.kind == kinds.IMAGES for step in steps) or any(
            meet(edit.path, ("spec", "values")) for edit in edits
        )

    def list_entry(self, item: Item, path: KeyPath, entry: Data) -> Position | None:
        """Find where an entry of the list at `path` is written, whatever index it had there."""
        entry = _trimmed(entry)
        for write in reversed(list(self._writes(item, path))):
            if write.added is not MISSING and same(_trimmed(write.added), entry):
                return write.position.at(("value",))
            for index, other in enumerate(write.value if isinstance(write.value, list) else ()):
                if same(_trimmed(other), entry):
                    return write.position.at((index,))
        return None

    def is_only_in_own_file(self, item: Item, path: KeyPath, text: str) -> bool:
        """Say whether the item's file has this string at `path`, and no later step may give it."""
        written = self.history_of(item).written
        if not written or text not in strings(get(written.item.data, path)):
            return False
        return not any(
            (write.value is MISSING and write.added is MISSING)
            or text in strings([write.value, write.added])
            for write in list(self._writes(item, path))[1:]
        )

    def locate_text(self, item: Item, key: str, line: int) -> Location:
        text = str(item.mapping_at("data").get(key) or "").removeprefix("\ufeff")
        wanted = text.split("\n")[line - 1 : line]
        texts = list(self._texts(item, key))
        for fits in (text.__eq__, lambda other: other.split("\n")[line - 1 : line] == wanted):
            for other, where in reversed(texts):
                if other is not None and fits(other):
                    return where(line)
        return texts[-1][1](line) if texts else NOWHERE

    def locate_generator(self, item: Item) -> Location:
        """Return the line of the generator that makes a ConfigMap or a Secret, if one does."""
        positions = (self.file_objects.position(step.place) for step, _ in self._generators(item))
        return next((position.location for position in positions if position), NOWHERE)

    def is_written(self, item: Item) -> bool:
        """Say whether the item comes from a file or a built-in generator of the tree."""
        return bool(self.history_of(item).written or any(self._generators(item)))

    def history_of(self, item: Item) -> ItemHistory:
        return self._identify(item)[0]

    def _identify(self, item: Item) -> tuple[ItemHistory, Subject]:
        if item not in self._found:
            history = self._search(item) or ItemHistory(None, self.top, [])
            written, steps = history.written, history.steps
            subject = Subject(item.kind, item.group, [*item.names, _unhashed(item)], item)
            if written:
                subject.names += names_through(written.name, steps)
                moves = [step.data for step in steps if step.kind == kinds.NAMESPACE]
                subject.namespaces += [written.namespace or "default", *moves]
            else:
                history.steps = [s for node in reversed(self.top.nodes) for s in node.steps]
                history.steps = list(dict.fromkeys(history.steps))
                subject.names += [s.data["name"] for s, _ in self._generators(item)]
            self._found[item] = history, subject
        return self._found[item]

    def _search(self, item: Item) -> ItemHistory | None:
        """Find the document that fits the item best, or None if two fit equally well."""
        index = self._index(item.kind)
        found = list(dict.fromkeys(s for name in item.names for s in index.get(name, ())))
        if not found and not item.needs_hash and item.kind not in ("ConfigMap", "Secret"):
            every = dict.fromkeys(history for histories in index.values() for history in histories)
            found = [s for s in every if any(renames(step, item.kind) for step in s.steps)]

        def closeness(history: ItemHistory) -> tuple[bool, ...]:
            assert history.written
            moves = [step.data for step in history.steps if step.kind == kinds.NAMESPACE]
            return (
                names_through(history.written.name, history.steps)[-1] == item.name,
                [history.written.namespace, *moves][-1] == item.namespace,
                history.written.namespace in ("", *item.namespaces),
                item.kind == "HelmValues" and history.written.has_spec_of(item),
            )

        found.sort(key=closeness, reverse=True)
        rivals = [s for s in found[1:2] if s.written is not found[0].written]
        return (
            found[0]
            if found and not any(closeness(s) == closeness(found[0]) for s in rivals)
            else None
        )

    def _index(self, kind: str) -> dict[str, list[ItemHistory]]:
        if kind not in self._by_kind:
            index: dict[str, list[ItemHistory]] = {}
            for node, after in self.top.walk():
                steps = node.steps + after
                for written in (
                    w for file in node.resources for w in self.file_objects.of(file, kind)
                ):
                    history = ItemHistory(written, node, steps)
                    for name in {written.name, names_through(written.name, steps)[-1]}:
                        index.setdefault(name, []).append(history)
            self._by_kind[kind] = index
        return self._by_kind[kind]

    def _config(self, item: Item) -> Position | None:
        for node in self.top.nodes:
            for step in (*node.generating, *node.transforming):
                is_same = step.kind == kinds.OURS and Item(step.data).name == item.name
                if is_same and self._spec_homes.get(item) == self._on_disk(node.directory):
                    return self.file_objects.position(step.place)
        return None

    def _writes(self, item: Item, path: KeyPath) -> Iterator[_Write]:
        history, subject = self._identify(item)
        last: Data = MISSING
        if (
            history.written
            and history.written.position
            and (position := history.written.position.at(path))
        ):
            yield _Write(position, last := position.value())
        for step, documents in self._steps_aimed_at(item):
            for index, document in documents:
                # A parent may have substituted the patch, so its text says only where it is.
                roots = self.file_objects.patch(step)
                root = (
                    roots[index] if index < len(roots) else self.file_objects.position(step.place)
                )
                for write in _patched(document, root or _nowhere(), path):
                    last = write.value
                    yield write
            if step.kind == kinds.REPLACEMENT:
                for field, at in subject.replaced_by(step):
                    if meet(field, path) and (
                        position := self.file_objects.position(step.place.at(*at))
                    ):
                        yield _Write(position)
            elif step.kind == kinds.IMAGES and _holds_an_image(path):
                name = get(step.data, ("name",))
                if str(name) in str(last) and (position := self.file_objects.position(step.place)):
                    yield _Write(position)

    def _steps_aimed_at(self, item: Item) -> list[tuple[Step, list[tuple[int, Data]]]]:
        """List the steps that may set a field of the item, each with its documents that apply."""
        if item not in self._aimed:
            history, subject = self._identify(item)
            self._aimed[item] = aimed = []
            for step in history.steps:
                documents = list(subject.patched_by(step)) if step.kind == kinds.PATCH else []
                if documents or step.kind in (kinds.REPLACEMENT, kinds.IMAGES):
                    aimed.append((step, documents))
        return self._aimed[item]

    def _generators(self, item: Item) -> Iterator[tuple[Step, list[Step]]]:
        """Yield each use of a generator that may make the item, with the steps that follow."""
        index = self._generator_index
        found = {
            n: use
            for name in (*item.names, _unhashed(item))
            for n, use in index.get((item.kind, name), {}).items()
        }
        return (found[number] for number in sorted(found))

    @cached_property
    def _generator_index(self) -> dict[tuple[str, str], dict[int, tuple[Step, list[Step]]]]:
        """This has the uses of generators by kind and by first and last name, and numbers them."""
        index: dict[tuple[str, str], dict[int, tuple[Step, list[Step]]]] = {}
        uses = ((step, node, after) for node, after in self.top.walk() for step in node.generating)
        for number, (step, node, after) in enumerate(uses):
            if step.kind == kinds.GENERATOR:
                stages = names_through(str(step.data.get("name")), node.steps + after)
                for name in (stages[0], stages[-1]):
                    index.setdefault((step.data["kind"], name), {})[number] = step, after
        return index

    def _texts(
        self, item: Item, key: str
    ) -> Iterator[tuple[str | None, Callable[[int], Location]]]:
        """Yield each text that a ConfigMap's key may have been given, the latest last.

        Each comes with a function that locates a line of that text.
        """
        for step, _ in sorted(self._generators(item), key=lambda found: -len(found[1])):
            if file := step.data["files"].get(key):
                yield self.inputs.text(file), _lines_of(self.file_objects.name(file))
            for file in filter(None, step.data["envs"]):
                for number, row in enumerate(self.inputs.text(file).splitlines(), 1):
                    if row.strip().startswith(f"{key}="):
                        yield (
                            row.partition("=")[2],
                            _always(Location(self.file_objects.name(file), number)),
                        )
            for index, literal in enumerate(listed(step.data, "literals")):
                name, _, text = str(literal).partition("=")
                if name == key and (
                    position := self.file_objects.position(step.place.at("literals", index))
                ):
                    yield text, position.line_of_text
        for write in self._writes(item, ("data", key)):
            if isinstance(write.value, str):
                yield write.value, write.position.line_of_text
            else:
                yield None, _always(write.position.location)


def _patched(document: Data, root: Position, path: KeyPath) -> Iterator[_Write]:
    if not isinstance(document, list):
        if (value := get(document, path)) is not MISSING:
            yield _Write(_closest(root, path), value)
        return
    for index, operation in enumerate(document):
        pointer, kind = pointer_path(get(operation, ("path",))), get(operation, ("op",))
        if kind == "test" or not meet(pointer, path):
            continue
        given, below = get(operation, ("value",)), path[len(pointer) :]
        named = _closest(root, (index, "path"))
        if len(pointer) > len(path) or kind in ("copy", "move"):
            yield _Write(_on_line(_closest(root, (index,)), named), added=given)
        elif (value := get(given, below)) is not MISSING:
            position = _closest(root, (index, "value", *below))
            yield _Write(position if below else _on_line(position, named), value)


def _holds_an_image(path: KeyPath) -> bool:
    """Whether the field is a list of containers, or the image of one of them."""
    is_image = len(path) > 2 and path[-1] == "image" and isinstance(path[-2], int)
    return str(path[-3 if is_image else -1]).endswith("ontainers")


def _trimmed(data: Data) -> Data:
    """Trim each string, because kustomize trims a patch, and with it a string at its end."""
    return map_strings(data, str.rstrip)


def _nowhere() -> Position:
    """Stand in for a patch that cannot be found. An earlier setter's line would be wrong."""
    return _Nowhere("", documents_in("{}", "")[0].node, 0)


class _Nowhere(Position):
    """This position has no file or line, and is shown as "a patch"."""

    @property
    def location(self) -> Location:
        return Location("a patch")


def _closest(root: Position, path: KeyPath) -> Position:
    """Return the position at `path`, or the nearest above it, as a variable may stand for a map."""
    return next(filter(None, (root.at(path[:n]) for n in range(len(path), 0, -1))), root)


def _on_line(position: Position, named: Position) -> Position:
    """Move a position to the line of the operation's `path`, which is where its key is written."""
    return type(position)(
        position.file, position.node, named.line, position.offset, is_fixed=position.is_fixed
    )


def _unhashed(item: Item) -> str:
    return without_hash_suffix(item.name)


def _lines_of(file: str) -> Callable[[int], Location]:
    return lambda line: Location(file, line)


def _always(where: Location) -> Callable[[int], Location]:
    return lambda _: where
