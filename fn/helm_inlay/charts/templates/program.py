"""A chart's templates as Helm runs them: all in one name space, each with its chart's context."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from posixpath import basename

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.templates.interpreter import Follower, TplCall, until
from helm_inlay.charts.templates.operations import TooComplexError
from helm_inlay.charts.templates.reads import KeysRead, KeyUse, Log, overlap
from helm_inlay.charts.templates.values import CAPABILITIES, FILES, UNKNOWN, Ref, Value, one
from helm_inlay.expr.go_template import Body, TemplateSyntaxError, parse
from helm_inlay.model.data import Data, KeyPath, Map

_parse = lru_cache(maxsize=2048)(parse)
# Many texts are templates for another program, in which `.` means something else.
_is_for_helm = re.compile(r"Values|\b(include|template)\b").search

Snippet = tuple[str, Value]  # a text for `tpl`, and a snapshot of its context


class Program:
    def __init__(self, chart: Chart) -> None:
        self._chart = chart
        self._templates: dict[str, list[Body]] = {}
        self._files: dict[str, tuple[Ref, Body]] = {}
        self._follower = Follower(self._templates)
        self._snippets: dict[Snippet, Follower] = {}
        self._reads: dict[frozenset[Snippet], KeysRead] = {}
        self.log = self._follower.log
        with _or_everything(self.log):
            self._parse()
            self._run(self._follower)

    def reads(self, values: Map) -> KeysRead:
        """What can be read when `values`, the chart's defaults included, supply `tpl`'s texts."""
        snippets = self._follow_snippets(values)
        if snippets not in self._reads:
            logs = (self._snippets[snippet].log for snippet in snippets)
            self._reads[snippets] = KeysRead([self.log, *logs])
        return self._reads[snippets]

    def may_evaluate(self, path: KeyPath) -> bool:
        """Whether a text at or below `path` may be run as a template."""
        sources = (call.source for call in self._follower.tpl_calls)
        return any(source is not None and overlap(source, path) for source in sources)

    def before(self, file: str, line: int | None, values: Map) -> tuple[Log, KeysRead] | None:
        """All that the run of one file can depend on, up to a line. None if that is not known."""
        if file not in self._files:
            return None
        follower = Follower(self._templates)
        with _or_everything(follower.log):
            context = self._run(follower, stop=file)
            earlier, follower.log = follower.log, Log()
            follower.log.links = earlier.links
            follower.results.clear()
            body = self._files[file][1]
            follower.render(until(body, line) if line else body, context)
            log = follower.log
            logs = [log]
            if any(use is KeyUse.EVALUATED for use, _ in log.uses) or follower.written_out:
                logs += [self._snippets[each].log for each in self._follow_snippets(values)]
            log.looks_up = any(each.looks_up for each in logs)
            reads = KeysRead(logs)
            # What an earlier file wrote into the values may depend on anything that it read.
            if not any(reads.overlaps(path) for path in earlier.paths(KeyUse.WRITTEN)):
                return log, reads
        return None

    def _parse(self) -> None:
        owners = {
            f"{folder}/{name}": (chart, prefix, content)
            for chart, prefix, folder in self._chart.family()
            for name, content in chart.files.items()
            if name.startswith("templates/")
        }
        for file in sorted(owners, key=lambda name: (name.count("/"), name), reverse=True):
            chart, prefix, content = owners[file]
            is_partial = basename(file).startswith("_")
            if chart.is_library and not is_partial:
                continue
            template = _parse(content.decode(errors="replace"))
            # Which of two definitions wins depends on the subcharts that are on, so both count.
            for name, body in {file: template.body, **template.defines}.items():
                bodies = self._templates.setdefault(name, [])
                if not any(body is known for known in bodies):
                    bodies.append(body)
            if not is_partial:
                self._files[file] = prefix, template.body

    def _run(self, follower: Follower, stop: str = "") -> Value:
        """Follow the files in Helm's order up to `stop`, and give that file's context."""
        contexts: dict[Ref, Value] = {}
        for chart, prefix, folder in reversed(list(self._chart.family())):
            subcharts = {name: contexts[*prefix, name] for name in chart.subcharts}
            where = {"BasePath": one(f"{folder}/templates"), "Name": UNKNOWN}
            fields = {
                "Values": one(prefix),
                "Files": one(FILES),
                "Capabilities": one(CAPABILITIES),
                "Chart": follower.box(UNKNOWN),
                "Release": UNKNOWN,
                "Template": follower.box(fields=where),
                "Subcharts": follower.box(fields=subcharts),
            }
            contexts[prefix] = follower.box(fields=fields)
            for name in chart.subcharts:
                follower.log.link((*prefix, name, "global"), (*prefix, "global"))
            for dependency in chart.dependencies:
                for switch in dependency.switches(prefix):
                    follower.log.add(KeyUse.NAMED, switch)
        for file, (prefix, body) in self._files.items():
            if file == stop:
                return contexts[prefix]
            follower.render(body, contexts[prefix])
        return UNKNOWN

    def _follow_snippets(self, values: Map) -> frozenset[Snippet]:
        found: set[Snippet] = set()
        templated = list(_templated(values, ()))
        pending = [self._follower]
        while pending:
            caller = pending.pop()
            for snippet in {*caller.written_out, *self._given(caller.tpl_calls, templated)} - found:
                found.add(snippet)
                if snippet not in self._snippets:
                    self._snippets[snippet] = self._follow(*snippet)
                pending.append(self._snippets[snippet])
        return frozenset(found)

    def _given(
        self, calls: Iterable[TplCall], templated: list[tuple[KeyPath, str]]
    ) -> Iterator[Snippet]:
        """The texts that may reach these calls."""
        for call in calls:
            if call.source is None or call.source[:1] == FILES:
                yield from ((text, call.context) for text in self._chart.templated_files)
            for path, text in templated:
                is_given = call.source is not None and overlap(call.source, path)
                if is_given or _is_for_helm(text):
                    yield text, call.context

    def _follow(self, text: str, context: Value) -> Follower:
        follower = Follower(self._templates)
        with _or_everything(follower.log), suppress(TemplateSyntaxError):  # Helm refuses it too
            template = _parse(text)
            defined = {name: [body] for name, body in template.defines.items()}
            follower.templates = {**self._templates, **defined}
            follower.render(template.body, follower.restore(context))
        return follower


@contextmanager
def _or_everything(log: Log) -> Iterator[None]:
    try:
        yield
    except (TemplateSyntaxError, TooComplexError, RecursionError):
        log.add(KeyUse.WHOLE, ())
        log.looks_up = True


def _templated(data: Data, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(data, str) and "{{" in data:
        yield path, data
    elif isinstance(data, dict):
        for key, value in data.items():
            yield from _templated(key, path)
            yield from _templated(value, (*path, key))
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from _templated(value, (*path, index))
