"""A package holds the objects of one run, and finds them by name through kustomize's renames."""

from __future__ import annotations

from collections.abc import Iterable

from helm_inlay.krm.item import Item
from helm_inlay.model.errors import InlayError


class Package:
    """The package indexes its items by kind and name, and parses only those that are asked for."""

    def __init__(self, items: list[Item]) -> None:
        self.items = items
        self._by_kind: dict[str, list[Item]] = {}
        self._by_name: dict[str, dict[str, dict[str, list[Item]]]] = {}
        for item in items:
            self._by_kind.setdefault(item.kind, []).append(item)

    def add(self, item: Item) -> Item:
        self.items.append(item)
        self._by_kind.setdefault(item.kind, []).append(item)
        if item.kind in self._by_name:
            self._index(item.kind, [item])
        return item

    def remaining(self) -> list[Item]:
        return [item for item in self.items if not item.dropped]

    def of_kind(self, kind: str, group: str) -> list[Item]:
        return _real(self._by_kind.get(kind, ()), kind, group)

    def named(self, kind: str, group: str, name: str, namespace: str = "") -> list[Item]:
        """List the objects that have or had this name. One without a namespace is in every one."""
        if kind not in self._by_name:
            self._by_name[kind] = {}
            self._index(kind, self._by_kind.get(kind, ()))
        by_namespace = self._by_name[kind].get(name, {})
        # Items wait under "?" until their name is asked for, so that the rest are never parsed.
        if "?" in by_namespace:
            for item in by_namespace.pop("?"):
                if name in item.names:
                    by_namespace.setdefault(item.namespace, []).append(item)
        namespaces = (namespace, "") if namespace else by_namespace
        return _real((i for n in namespaces for i in by_namespace.get(n, ())), kind, group)

    def find(
        self, kind: str, group: str, name: str, namespace: str, user: Item | None
    ) -> Item | None:
        """Find the object that `user` means by this name.

        Two overlays may rename one base's ConfigMap `values` to `a-values` and `b-values`. The
        release `a-shop` then means `a-values`, because it went through the same renames.
        """
        found = self.named(kind, group, name, namespace)
        if not found and namespace:  # An overlay may have moved it since the spec named it.
            found = [
                item
                for item in self.named(kind, group, name)
                if namespace in item.history("previousNamespaces")
                and user
                and item.namespace == user.namespace
            ]
        if user:
            found = [item for item in found if item.name == name or item.was_renamed_with(user)]
        if len(found) < 2:
            return found[0] if found else None

        def closeness(item: Item) -> tuple[bool, ...]:
            renames = ("prefixes", "suffixes", "previousNamespaces")
            shared = [user is not None and item.history(r) == user.history(r) for r in renames]
            return (
                user is not None and item.record is user.record,
                item.record is None,
                item.namespace == namespace,
                shared[0] and shared[1],
                item.name == name,
                shared[2],
            )

        found.sort(key=closeness, reverse=True)
        if closeness(found[0]) == closeness(found[1]):
            raise InlayError(
                f"{name!r} may mean {found[0].label} or {found[1].label}",
                remedy="give a namespace, or rename one of them",
                public=True,
            )
        return found[0]

    def _index(self, kind: str, items: Iterable[Item]) -> None:
        for item in items:
            for name in set(item.name_hints()):
                self._by_name[kind].setdefault(name, {}).setdefault("?", []).append(item)


def _real(items: Iterable[Item], kind: str, group: str) -> list[Item]:
    return [i for i in items if not i.dropped and i.data.get("kind") == kind and i.group == group]
