"""One object owns all that a command caches, so that dropping the object frees all of it."""

from __future__ import annotations

from helm_inlay.model.once import Once


class Caches:
    """The caches are tables of answers, each with a name. Threads may share them.

    For example, `caches.table("cluster APIs").answer(context, connect)` calls `connect` only the
    first time that anyone asks for that context.
    """

    def __init__(self) -> None:
        self._tables: dict[str, Once] = {}

    def table(self, name: str) -> Once:
        """Return the table of this name, which is created on first use."""
        return self._tables.get(name) or self._tables.setdefault(name, Once())
