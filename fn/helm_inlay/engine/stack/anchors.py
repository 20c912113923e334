"""Anchors let one values file use a value from another.

`^&name text` defines a name, and `^^name` stands for its final value. A name belongs to the path
where it was defined, so it follows whatever overrides that path:

    base.yaml    port: ^&port 80    probe: {port: ^^port}
    prod.yaml    port: 8080
    result       port: 8080         probe: {port: 8080}
"""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.engine.entry import Entry
from helm_inlay.engine.stack.stack import Stack
from helm_inlay.model import limits
from helm_inlay.model.data import MISSING, Data, KeyPath, get, show_path, to_json
from helm_inlay.model.dollars import derive
from helm_inlay.model.errors import InlayError, suggestion
from helm_inlay.model.helm_set import stem_of


class Anchors:
    """This finds the anchors of one stack, and replaces each use by the final value."""

    def __init__(self, stack: Stack, markers: str) -> None:
        self.stack = stack
        self.define, self.use = markers.split("|")
        self.final = stack.values()
        self.places: dict[str, KeyPath] = {}
        self.resolved: dict[str, Data] = {}
        self.sizes: dict[str, int] = {}
        self.size = 0

    def resolve(self) -> None:
        markers = [to_json(marker)[:-1] for marker in (self.define, self.use)]
        entries = [e for e in self.stack.entries if any(marker in e.json for marker in markers)]
        self._collect(entries)
        changed = [(entry, self._replace(entry.data, (), entry)) for entry in entries]
        for entry, data in changed:
            entry.change(data)
        self.stack.forget_values()

    def _collect(self, entries: list[Entry]) -> None:
        standing: dict[str, KeyPath] = {}
        for entry in entries:
            for path, text in _texts(entry.data, ()):
                if not (name := self._definition(text)[0]):
                    continue
                if get(self.final, path) == text:
                    if standing.setdefault(name, path) != path:
                        raise InlayError(
                            f"the anchor {name!r} is defined at both "
                            f"{show_path(standing[name])} and {show_path(path)}",
                            entry.locate(path),
                            remedy="rename one",
                        )
                elif stem_of(path) == path and get(self.final, path) is not MISSING:
                    self.places[name] = path
        self.places.update(standing)

    def _definition(self, text: str) -> tuple[str, str]:
        if not text.startswith(self.define) or (
            text.startswith(self.use) and len(self.use) > len(self.define)
        ):
            return "", text
        name, _, rest = text[len(self.define) :].partition(" ")
        return (name, derive(rest, [text], from_literal=False)) if name else ("", text)

    def _replace(self, data: Data, path: KeyPath, entry: Entry | None) -> Data:
        if isinstance(data, dict):
            return {key: self._replace(value, (*path, key), entry) for key, value in data.items()}
        if isinstance(data, list):
            return [self._replace(value, (*path, index), entry) for index, value in enumerate(data)]
        if not isinstance(data, str):
            return data
        _, text = self._definition(data)
        name = text[len(self.use) :]
        if not text.startswith(self.use) or name.split() != [name]:
            return text
        if name not in self.places and get(self.final, path) != data:
            return text  # A later entry overrides this use, so the chart never sees it.
        try:
            return self._value(name)
        except InlayError as error:
            raise error.at(where=entry.locate(path) if entry else "") from None

    def _value(self, name: str) -> Data:
        if name not in self.places:
            hint = suggestion(name, self.places) or f"define it as `{self.define}{name} value`"
            raise InlayError(f"the anchor {name!r} is not defined", remedy=hint)
        if self.resolved.get(name) is MISSING:
            raise InlayError(f"the anchor {name!r} depends on itself", remedy="break the cycle")
        if name not in self.resolved:
            self.resolved[name] = MISSING
            path = self.places[name]
            self.stack.read(stem_of(path))
            self.resolved[name] = self._replace(get(self.final, path), path, None)
            self.sizes[name] = len(to_json(self.resolved[name]))
        self.size += self.sizes[name]
        if self.size > limits.FILE_BYTES:
            raise InlayError(
                f"the anchors expand to more than {limits.FILE_BYTES // limits.MIB} MiB"
            )
        return self.resolved[name]


def _texts(data: Data, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(data, str):
        yield path, data
    elif isinstance(data, dict | list):
        for step, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _texts(value, (*path, step))
