"""Find the file and line of an item. kustomize does not pass them, so its files are searched."""

from __future__ import annotations

import os

import yaml

from helm_inlay.engine.host import Host, root_of
from helm_inlay.hosts.kustomize.kustomizations import entries, kustomization_of
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, KeyPath, same
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.files import read_text
from helm_inlay.yamlio.nodes import Node, compose

_LISTS = ("transformers", "generators", "resources", "components", "bases")

Found = tuple[str, Node]
Index = dict[tuple[str, str], list[Found]]


class Origins:
    """Each method gives `file:line`, or nothing if it cannot be sure."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.root = root_of(host.top)
        self.seen: set[str] = set()
        self.objects: Index = {}
        self.patches: Index = {}
        self.generated: dict[tuple[str, str], list[str]] = {}
        if not host.in_place:
            self.read_directory(host.cwd)

    def locate(self, item: Item, path: KeyPath) -> str:
        found = self.find(item)
        return f"{self.name_of(found[0])}:{found[1].find(path)[1]}" if found else ""

    def locate_value(self, item: Item, path: KeyPath, value: Data) -> str:
        self.find(item)
        for file, root in [
            *self.candidates(self.patches, item),
            *self.candidates(self.objects, item),
        ]:
            node, line = root.find(path)
            if node and same(node.value(), value):
                return f"{self.name_of(file)}:{line}"
        return ""

    def locate_text(self, item: Item, key: str, line: int) -> str:
        text = item.mapping_at("data").get(key)
        for file in self.generated.get((item.names[0], key), []):
            if text is not None and _text_or_none(file) == text.removeprefix("\ufeff"):
                return f"{self.name_of(file)}:{line}"
        if (
            (found := self.find(item))
            and (node := found[1].find(("data", key))[0])
            and node.text == text
        ):
            offset = line if getattr(node.event, "style", "") == "|" else 0
            return f"{self.name_of(found[0])}:{node.line + offset}"
        return ""

    def find(self, item: Item) -> Found | None:
        if self.host.in_place:
            self.read_file(self.host.file_of(item), self.objects)
        found = self.candidates(self.objects, item)
        # The function's own config, which has no text, is listed in the kustomization read first.
        return (
            found[0]
            if len(found) == 1 or (found and item.changed and item.kind == "HelmValues")
            else None
        )

    def candidates(self, index: Index, item: Item) -> list[Found]:
        return [
            (file, root)
            for name in dict.fromkeys(item.names)
            for file, root in index.get((item.kind, name), [])
            if _field(root, "metadata", "namespace") in ("", *item.namespaces)
            and (not self.host.in_place or file == self.host.file_of(item))
        ]

    def name_of(self, file: str) -> str:
        return os.path.relpath(os.path.realpath(file), self.root)

    def read_directory(self, directory: str) -> None:
        self.seen.add(directory)
        listing = kustomization_of(directory)
        for generator in entries(listing, "configMapGenerator"):
            for entry in entries(generator, "files") if isinstance(generator, dict) else []:
                key, _, file = str(entry).rpartition("=")
                files = self.generated.setdefault(
                    (generator.get("name"), key or os.path.basename(file)), []
                )
                files.append(os.path.join(directory, file))
        for patch in reversed(
            entries(listing, "patches") + entries(listing, "patchesStrategicMerge")
        ):
            path = patch.get("path") if isinstance(patch, dict) else patch
            self.read_file(os.path.join(directory, str(path)), self.patches)
        paths = [
            os.path.realpath(os.path.join(directory, str(e)))
            for name in _LISTS
            for e in entries(listing, name)
        ]
        for path in sorted(paths, key=os.path.isdir):
            if not os.path.isdir(path):
                self.read_file(path, self.objects)
            elif path not in self.seen:
                self.read_directory(path)

    def read_file(self, file: str, index: Index) -> None:
        if file in self.seen:
            return
        self.seen.add(file)
        try:
            for node in compose(_text_or_none(file) or ""):
                identity = _field(node, "kind"), _field(node, "metadata", "name")
                index.setdefault(identity, []).append((file, node))
        except yaml.YAMLError:
            pass


def _field(root: Node, *path: str) -> str:
    node, _ = root.find(path)
    return node.text if node else ""


def _text_or_none(file: str) -> str | None:
    try:
        return read_text(file, file)
    except InlayError:
        return None
