"""This analyses all the templates of a chart and its subcharts together, as Helm runs them.

They share one set of names, and each file gets the `.Values` of its own chart.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from posixpath import basename

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.templates.interpreter import Interpreter, TplCall, until
from helm_inlay.charts.templates.lookups import LookupInfluence
from helm_inlay.charts.templates.operations import TooComplexError
from helm_inlay.charts.templates.reads import KeysRead, KeyUse, ReadLog, overlap
from helm_inlay.charts.templates.values import CAPABILITIES, FILES, UNKNOWN, Value, ValuesPath, one
from helm_inlay.expr.go_template import Body, Template, TemplateSyntaxError, parse
from helm_inlay.model import limits
from helm_inlay.model.data import Data, KeyPath, Map
from helm_inlay.model.once import Once

# Many texts are templates for another program, in which `.` means something else.
_is_for_helm = re.compile(r"Values|\b(include|template)\b").search

Snippet = tuple[str, Value]  # A snippet is a text for `tpl`, with a snapshot of its context.

# This stands for a release's snippets when they are too many to follow. It may read anything.
_ENDLESS: Snippet = ("", UNKNOWN)
_MOST_NESTED_TEXTS = 8


class ChartTemplates:
    """These are a chart's templates, with what they may read. Threads must take turns to use it.

    The files are analysed once. The texts that reach `tpl` come from a release's values, so each is
    analysed when a release first has it. `parsed` keeps parsed templates by their text, since many
    charts include the same library chart. The keys in `filled` are known not to be empty.
    """

    def __init__(
        self, chart: Chart, parsed: Once, filled: frozenset[ValuesPath] = frozenset()
    ) -> None:
        self._filled = filled
        self._without_fallbacks: dict[frozenset[ValuesPath], ChartTemplates] = {}
        self._parsed = parsed
        self._chart = chart
        self._templates: dict[str, list[Body]] = {}
        self._files: dict[str, tuple[ValuesPath, Body]] = {}
        self._texts: dict[str, str] = {}
        self._interpreter = Interpreter(self._templates, filled)
        self._snippets = {_ENDLESS: Interpreter(self._templates)}
        _give_up(self._snippets[_ENDLESS].log)
        self._reads: dict[frozenset[Snippet], KeysRead] = {}
        self.log = self._interpreter.log
        with _reads_everything_on_failure(self.log):
            self._load()
            self._run(self._interpreter)

    def reads(self, values: Map) -> KeysRead:
        """Return the keys that can be read. `values`, with the defaults, supply `tpl`'s texts."""
        snippets = self._run_snippets(values)
        if snippets not in self._reads:
            logs = (self._snippets[snippet].log for snippet in snippets)
            self._reads[snippets] = KeysRead([self.log, *logs])
        return self._reads[snippets]

    def direct_reads(self, values: Map, is_filled: Callable[[ValuesPath], bool]) -> KeysRead:
        """Like `reads`, but without the fallbacks of filled keys, and copies of all the values."""
        filled = frozenset(filter(is_filled, self._interpreter.fallback_tests))
        if filled and filled not in self._without_fallbacks:
            self._without_fallbacks[filled] = ChartTemplates(self._chart, self._parsed, filled)
        return self._without_fallbacks.get(filled, self)._reads_without_copies(values)

    def _reads_without_copies(self, values: Map) -> KeysRead:
        logs = [self._snippets[snippet].log for snippet in self._run_snippets(values)]
        roots = [prefix for _, prefix, _ in self._chart.with_subcharts()]
        return KeysRead([self.log, *logs], roots)

    def may_evaluate(self, path: KeyPath) -> bool:
        """Whether a text at or below `path` may be run as a template."""
        sources = (call.source for call in self._interpreter.tpl_calls)
        return any(source is not None and overlap(source, path) for source in sources)

    def reads_before(
        self, file: str, line: int | None, values: Map
    ) -> tuple[ReadLog, KeysRead] | None:
        """Return all that one file can depend on up to a line, or None if that is not known."""
        if file not in self._files:
            return None
        interpreter = Interpreter(self._templates)
        with _reads_everything_on_failure(interpreter.log):
            context = self._run(interpreter, stop=file)
            earlier, interpreter.log = interpreter.log, ReadLog()
            interpreter.log.links = earlier.links
            interpreter.results.clear()
            body = self._files[file][1]
            interpreter.render(until(body, line) if line else body, context)
            log = interpreter.log
            logs = [log]
            if any(use is KeyUse.EVALUATED for use, _ in log.uses) or interpreter.tpl_literals:
                logs += [self._snippets[each].log for each in self._run_snippets(values)]
            log.calls_lookup = any(each.calls_lookup for each in logs)
            reads = KeysRead(logs)
            # What an earlier file wrote into the values may depend on anything that it read.
            if not any(reads.overlaps(path) for path in earlier.paths(KeyUse.WRITTEN)):
                return log, reads
        return None

    def lookup_may_reach(self, file: str, line: int | None, values: Map) -> bool:
        """Whether the answer of a `lookup` can influence what happens on a line."""
        if line is None or file not in self._files:
            return True
        evaluated: list[Body] = []
        if _ENDLESS in (snippets := self._run_snippets(values)):
            return True
        for text in {text for text, _ in snippets}:
            with suppress(TemplateSyntaxError):
                template = self._parse(text)
                evaluated += [template.body, *template.defines.values()]
        body = self._files[file][1]
        return LookupInfluence(self._templates, evaluated, self._texts[file], body).reaches(line)

    def _parse(self, text: str) -> Template:
        return self._parsed.answer(text, lambda: parse(text))

    def _load(self) -> None:
        owners = {
            f"{folder}/{name}": (chart, prefix, content)
            for chart, prefix, folder in self._chart.with_subcharts()
            for name, content in chart.files.items()
            if name.startswith("templates/")
        }
        for file in sorted(owners, key=lambda name: (name.count("/"), name), reverse=True):
            chart, prefix, content = owners[file]
            is_partial = basename(file).startswith("_")
            if chart.is_library and not is_partial:
                continue
            self._texts[file] = content.decode(errors="replace")
            template = self._parse(self._texts[file])
            # Which of two definitions wins depends on the subcharts that are on, so both count.
            for name, body in {file: template.body, **template.defines}.items():
                bodies = self._templates.setdefault(name, [])
                if not any(body is known for known in bodies):
                    bodies.append(body)
            if not is_partial:
                self._files[file] = prefix, template.body

    def _run(self, interpreter: Interpreter, stop: str = "") -> Value:
        """Run the files in Helm's order up to `stop`, and return the context of that file."""
        contexts: dict[ValuesPath, Value] = {}
        for chart, prefix, folder in reversed(list(self._chart.with_subcharts())):
            subcharts = {name: contexts[*prefix, name] for name in chart.subcharts}
            where = {"BasePath": one(f"{folder}/templates"), "Name": UNKNOWN}
            fields = {
                "Values": one(prefix),
                "Files": one(FILES),
                "Capabilities": one(CAPABILITIES),
                "Chart": interpreter.container(UNKNOWN),
                "Release": UNKNOWN,
                "Template": interpreter.container(fields=where),
                "Subcharts": interpreter.container(fields=subcharts),
            }
            contexts[prefix] = interpreter.container(fields=fields)
            for name in chart.subcharts:
                interpreter.log.link((*prefix, name, "global"), (*prefix, "global"))
            for dependency in chart.dependencies:
                for switch in dependency.switches(prefix):
                    interpreter.log.add(KeyUse.TESTED, switch)
        for file, (prefix, body) in self._files.items():
            if file == stop:
                return contexts[prefix]
            interpreter.render(body, contexts[prefix])
        return UNKNOWN

    def _run_snippets(self, values: Map) -> frozenset[Snippet]:
        """A text may call `tpl` with a new context each time, so depth and steps are limited."""
        found: set[Snippet] = set()
        templated = list(_templated(values, ()))
        callers = [self._interpreter]
        steps = 0
        for _ in range(_MOST_NESTED_TEXTS):
            new = {
                snippet
                for caller in callers
                for snippet in (*caller.tpl_literals, *self._given(caller.tpl_calls, templated))
            } - found
            if not new:
                return frozenset(found)
            found |= new
            for snippet in new:
                if snippet not in self._snippets:
                    self._snippets[snippet] = self._run_snippet(*snippet)
                steps += self._snippets[snippet].steps
                if steps > limits.TEMPLATE_STEPS:
                    return frozenset({_ENDLESS})
            callers = [self._snippets[snippet] for snippet in new]
        return frozenset({_ENDLESS})

    def _given(
        self, calls: Iterable[TplCall], templated: list[tuple[KeyPath, str]]
    ) -> Iterator[Snippet]:
        """Yield the texts that may reach these calls of `tpl`."""
        for call in calls:
            if call.source is None or call.source[:1] == FILES:
                yield from ((text, call.context) for text in self._chart.templated_files)
            for path, text in templated:
                is_given = call.source is not None and overlap(call.source, path)
                if is_given or _is_for_helm(text):
                    yield text, call.context

    def _run_snippet(self, text: str, context: Value) -> Interpreter:
        interpreter = Interpreter(self._templates, self._filled)
        # A text that does not parse reads nothing, because Helm refuses it too.
        with _reads_everything_on_failure(interpreter.log), suppress(TemplateSyntaxError):
            template = self._parse(text)
            defined = {name: [body] for name, body in template.defines.items()}
            interpreter.templates = {**self._templates, **defined}
            interpreter.render(template.body, interpreter.restore(context))
        return interpreter


@contextmanager
def _reads_everything_on_failure(log: ReadLog) -> Iterator[None]:
    try:
        yield
    except (TemplateSyntaxError, TooComplexError, RecursionError):
        _give_up(log)


def _give_up(log: ReadLog) -> None:
    log.add(KeyUse.WHOLE, ())
    log.calls_lookup = log.gave_up = True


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
