"""This records the calls of `tpl`, and tells which of a release's texts may reach each of them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from helm_inlay.charts.templates.reads import overlap
from helm_inlay.charts.templates.values import ANY, FILES, Snapshot, Value, ValuesPath, union
from helm_inlay.model.data import Data, KeyPath

# Many texts are templates for another program, in which `.` means something else.
_is_for_helm = re.compile(r"Values|\b(include|template)\b").search

Snippet = tuple[str, Value]  # A snippet is a text for `tpl`, with a snapshot of its context.


class TplCalls:
    """These are the calls of `tpl` in one run. Ask about them only after the run has ended.

    `literals` has the calls whose text is written out in the template.
    """

    def __init__(self) -> None:
        self.literals: set[Snippet] = set()
        self._contexts: set[Value] = set()
        self._contexts_of_files: set[Value] = set()
        # This has the contexts of each path that is run, grouped by the path's first key.
        self._sources: dict[ValuesPath, dict[ValuesPath, set[Value]]] = {}
        self._contexts_at: dict[KeyPath, frozenset[Value]] = {}
        self._joined: dict[frozenset[Value], list[Value]] = {}
        self._shapes: dict[Value, Value] = {}

    def add(self, source: ValuesPath | None, context: Value) -> None:
        """Record a call on a text that is at or below the path `source`.

        If `source` is None, a template put the text together, so it may come from anywhere.
        """
        self._contexts.add(context)
        if source is None or source[:1] == FILES:
            self._contexts_of_files.add(context)
        if source is not None:
            self._sources.setdefault(source[:1], {}).setdefault(source, set()).add(context)

    def contexts_at(self, path: KeyPath) -> frozenset[Value]:
        """Return the contexts in which a text at or below `path` is run."""
        if path not in self._contexts_at:
            self._contexts_at[path] = frozenset(
                context
                for first, sources in self._sources.items()
                if overlap(first, path[:1])
                for source, contexts in sources.items()
                if overlap(source, path)
                for context in contexts
            )
        return self._contexts_at[path]

    def snippets(self, texts: list[tuple[KeyPath, str]], files: list[str]) -> Iterator[Snippet]:
        """Yield what these calls may run, given the `texts` in the values and the chart's files."""
        yield from self.literals
        if not self._contexts:
            return
        for context in self._join_similar(self._contexts_of_files):
            yield from ((text, context) for text in files)
        for path, text in texts:
            contexts = self._contexts if _is_for_helm(text) else self.contexts_at(path)
            yield from ((text, context) for context in self._join_similar(contexts))

    def _join_similar(self, contexts: Iterable[Value]) -> list[Value]:
        """Join the contexts that differ only in their texts, so that one run serves them all.

        `dict "Values" .Values "role" "web"` and `dict "Values" .Values "role" "db"` become one
        context whose `role` may be either. That can only add to what is read.
        """
        contexts = frozenset(contexts)
        if contexts not in self._joined:
            similar: dict[Value, list[Value]] = {}
            for context in contexts:
                similar.setdefault(self._shape(context), []).append(context)
            self._joined[contexts] = list(map(union, similar.values()))
        return self._joined[contexts]

    def _shape(self, value: Value) -> Value:
        """Return the value with every text in it made unknown."""
        if value not in self._shapes:
            self._shapes[value] = frozenset(
                Snapshot(frozenset((name, self._shape(part)) for name, part in option.fields))
                if isinstance(option, Snapshot)
                else (ANY if isinstance(option, str) else option)
                for option in value
            )
        return self._shapes[value]


def templated_texts(data: Data, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Yield the keys and values that hold a template's action, each with its path."""
    if isinstance(data, str) and "{{" in data:
        yield path, data
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from templated_texts(key, path)
            yield from templated_texts(value, (*path, key))
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from templated_texts(value, (*path, index))
