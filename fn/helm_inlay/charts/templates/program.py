"""This analyses all the templates of a chart and its subcharts together, as Helm runs them.

They share one set of names, and each file gets the `.Values` of its own chart.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from posixpath import basename

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.templates.budget import Budget, TooComplexError, steps_allowed
from helm_inlay.charts.templates.interpreter import Interpreter, until
from helm_inlay.charts.templates.lookups import LookupInfluence
from helm_inlay.charts.templates.reads import KeysRead, KeyUse, ReadLog
from helm_inlay.charts.templates.tpl_calls import Snippet, TplCalls, templated_texts
from helm_inlay.charts.templates.values import CAPABILITIES, FILES, UNKNOWN, Value, ValuesPath, one
from helm_inlay.expr.go_template import Body, Template, TemplateSyntaxError, parse
from helm_inlay.model.data import KeyPath, Map
from helm_inlay.model.once import Once

# This stands for a release's snippets when they are too many to follow. It may read anything.
_ENDLESS: Snippet = ("", UNKNOWN)
_MOST_NESTED_TEXTS = 8
_STEPS_PER_SNIPPET = 200


@dataclass(frozen=True, slots=True)
class _SnippetRun:
    """This is what is kept of the analysis of a snippet.

    `adds_reads` says that its log has something that the log of the chart's files lacks.
    """

    log: ReadLog
    tpl_calls: TplCalls
    steps: int
    adds_reads: bool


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
        self._parsed = parsed
        self._chart = chart
        self._templates: dict[str, list[Body]] = {}
        self._files: dict[str, tuple[ValuesPath, Body]] = {}
        self._texts: dict[str, str] = {}
        contents = (content for _, _, content in _sources(chart).values())
        self._most_steps = steps_allowed(sum(content.count(b"{{") for content in contents))
        self._snippets = {_ENDLESS: _SnippetRun(ReadLog(), TplCalls(), steps=0, adds_reads=True)}
        _give_up(self._snippets[_ENDLESS].log)
        interpreter = Interpreter(self._templates, self._most_steps, filled)
        self.log = interpreter.log
        self._tpl_calls = interpreter.tpl_calls
        self.fallback_tests = interpreter.fallback_tests
        with _reads_everything_on_failure(self.log):
            self._load()
            self._run(interpreter)
        self._steps = interpreter.budget.spent
        self._steps_left = self._most_steps - self._steps

    @property
    def steps(self) -> int:
        """The analysis of the files, and of the texts for `tpl` so far, took this many steps."""
        return self._steps + sum(run.steps for run in self._snippets.values())

    def logs_of_texts(self, values: Map) -> list[ReadLog]:
        """Return the logs of the texts in `values` that `tpl` may run, where they add to `log`."""
        runs = map(self._snippets.__getitem__, self._run_snippets(values))
        return [run.log for run in runs if run.adds_reads]

    def may_evaluate(self, path: KeyPath) -> bool:
        """Whether a text at or below `path` may be run as a template."""
        return self.log.gave_up or bool(self._tpl_calls.contexts_at(path))

    def reads_before(
        self, file: str, line: int | None, values: Map
    ) -> tuple[ReadLog, KeysRead] | None:
        """Return all that one file can depend on up to a line, or None if that is not known."""
        if file not in self._files:
            return None
        interpreter = Interpreter(self._templates, self._most_steps)
        with _reads_everything_on_failure(interpreter.log):
            context = self._run(interpreter, stop=file)
            earlier, interpreter.log = interpreter.log, ReadLog()
            interpreter.log.links = earlier.links
            interpreter.results.clear()
            body = self._files[file][1]
            interpreter.render(until(body, line) if line else body, context)
            log = interpreter.log
            logs = [log]
            if (
                any(use is KeyUse.EVALUATED for use, _ in log.uses)
                or interpreter.tpl_calls.literals
            ):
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
            if template := self._parse(text):
                evaluated += [template.body, *template.defines.values()]
        body = self._files[file][1]
        return LookupInfluence(self._templates, evaluated, self._texts[file], body).reaches(line)

    def _parse(self, text: str) -> Template | None:
        return self._parsed.answer(text, lambda: _parsed_or_none(text))

    def _load(self) -> None:
        owners = _sources(self._chart)
        for file in sorted(owners, key=lambda name: (name.count("/"), name), reverse=True):
            chart, prefix, content = owners[file]
            is_partial = basename(file).startswith("_")
            if chart.is_library and not is_partial:
                continue
            self._texts[file] = content.decode(errors="replace")
            if not (template := self._parse(self._texts[file])):
                raise TemplateSyntaxError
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
        """Analyse the texts that may reach `tpl`, unless every key counts as read already."""
        if not self.log.gave_up:
            with suppress(TooComplexError, RecursionError):
                return self._follow_tpl(list(templated_texts(values)))
        return frozenset({_ENDLESS})

    def _follow_tpl(self, texts: list[tuple[KeyPath, str]]) -> frozenset[Snippet]:
        """A text may call `tpl` with a new context each time, so depth and steps are limited.

        A release's texts share the steps that the files have left. One that was analysed for an
        earlier release counts again, so that the answer does not depend on the releases' order.
        """
        budget = Budget(self._steps_left)
        found: set[Snippet] = set()
        callers = [self._tpl_calls]
        for _ in range(_MOST_NESTED_TEXTS):
            new = []
            for caller in callers:
                for snippet in caller.snippets(texts, self._chart.templated_files):
                    budget.spend(1)
                    if snippet in found:
                        continue
                    found.add(snippet)
                    if snippet not in self._snippets:
                        self._snippets[snippet] = self._run_snippet(*snippet)
                    run = self._snippets[snippet]
                    if run.log.gave_up:
                        raise TooComplexError
                    budget.spend(run.steps)
                    new.append(run.tpl_calls)
            if not new:
                return frozenset(found)
            callers = new
        raise TooComplexError

    def _run_snippet(self, text: str, context: Value) -> _SnippetRun:
        interpreter = Interpreter(self._templates, self._steps_left, self._filled)
        log = interpreter.log
        with _reads_everything_on_failure(log):
            # A text that does not parse reads nothing, because Helm refuses it too.
            if template := self._parse(text):
                if defined := {name: [body] for name, body in template.defines.items()}:
                    interpreter.templates = self._templates | defined
                interpreter.render(template.body, interpreter.restore(context))
        is_known = log.uses.keys() <= self.log.uses.keys() and log.links <= self.log.links
        steps = _STEPS_PER_SNIPPET + interpreter.budget.spent
        return _SnippetRun(log, interpreter.tpl_calls, steps, adds_reads=not is_known)


def _sources(root: Chart) -> dict[str, tuple[Chart, ValuesPath, bytes]]:
    """Return each template file's chart, the path of that chart's values, and its content."""
    return {
        f"{folder}/{name}": (chart, prefix, content)
        for chart, prefix, folder in root.with_subcharts()
        for name, content in chart.files.items()
        if name.startswith("templates/")
    }


def _parsed_or_none(text: str) -> Template | None:
    try:
        return parse(text)
    except TemplateSyntaxError:
        return None


@contextmanager
def _reads_everything_on_failure(log: ReadLog) -> Iterator[None]:
    try:
        yield
    except (TemplateSyntaxError, TooComplexError, RecursionError):
        _give_up(log)


def _give_up(log: ReadLog) -> None:
    log.add(KeyUse.WHOLE, ())
    log.calls_lookup = log.gave_up = True
