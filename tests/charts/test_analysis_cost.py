"""The analysis of templates takes few steps, and says so when it has used up those that it has."""

import os
import sys

import pytest

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.templates.budget import steps_allowed
from helm_inlay.charts.templates.chart_reads import ChartReads
from helm_inlay.files.result_cache import ResultCache
from helm_inlay.model.once import Once
from support.harness import run

# The body of each loop runs once for each item, so that this runs a million times.
ITEMS = "(list " + " ".join(map(str, range(100))) + ")"
NESTED_LOOPS = f"{{{{ range {ITEMS} }}}}" * 3 + "{{ $.Values.a }}" + "{{ end }}" * 3
DOUBLED_MAP = "{{ $x := .Values.a }}" + '{{ $x = dict "l" $x "r" $x }}' * 40


def analysed(template):
    files = {"Chart.yaml": "name: c\nversion: 1.0.0", "templates/a.yaml": template}
    chart = Chart.of({name: text.encode() for name, text in files.items()})
    return ChartReads(chart, Once(), ResultCache(is_on=False))


def steps(reads):
    return reads.analysed(lambda templates: templates.steps)


def never_filled(path):
    return False


@pytest.mark.parametrize(
    "template",
    [
        pytest.param(NESTED_LOOPS, id="nested loops"),
        pytest.param(DOUBLED_MAP + "{{ deepCopy $x }}", id="a copy of a map that doubles"),
        pytest.param(DOUBLED_MAP + "{{ merge .Values $x }}", id="a merge of a map that doubles"),
        pytest.param('{{ $x := "ab" }}' + "{{ $x = print $x $x }}" * 40, id="a text that doubles"),
        pytest.param("{{ $x := .Values }}" + "{{ $x = $x.a }}" * 300, id="an endless path"),
    ],
)
def test_templates_that_cost_too_much_count_as_reading_everything(template):
    templates = analysed(template)

    assert steps(templates) < 2 * steps_allowed(template.count("{{"))
    assert templates.may_evaluate(("any",))
    for reads in templates.reads({}), templates.direct_reads({}, never_filled):
        assert reads.gave_up
        assert reads.reaches(("any", "key"))


def test_no_text_is_followed_once_the_analysis_has_given_up():
    templates = analysed("{{ tpl .Values.text . }}" + NESTED_LOOPS)
    before = steps(templates)

    assert templates.reads({"text": "{{ .Values.b }}"}).gave_up
    assert steps(templates) == before


def test_a_text_that_costs_too_much_affects_only_its_own_release():
    templates = analysed("{{ tpl .Values.text . }}")

    assert templates.direct_reads({"text": NESTED_LOOPS}, never_filled).reaches(("any",))
    reads = templates.reads({"text": "{{ .Values.b }}"})
    assert (reads.gave_up, reads.reaches(("b",)), reads.reaches(("any",))) == (False, True, False)


def test_contexts_that_differ_only_in_a_text_share_one_run():
    call = '{{ tpl .Values.text (dict "Values" .Values "key" "k%d") }}'
    templates = analysed("".join(call % number for number in range(300)))
    values = {f"text{number}": f"{{{{ index .Values .key }}}}-{number}" for number in range(80)}

    reads = templates.reads(values)

    assert not reads.gave_up
    assert [reads.reaches((key,)) for key in ("k0", "k299", "k300")] == [True, True, False]
    assert steps(templates) < 500_000


def test_contexts_with_other_values_are_kept_apart():
    templates = analysed(
        '{{ tpl .Values.text (dict "Values" .Values.web "key" "port") }}'
        '{{ tpl .Values.text (dict "Values" .Values.db "key" "size") }}'
    )

    reads = templates.reads({"text": "{{ index .Values .key }}"})

    assert (reads.names(("web",)), reads.names(("db",))) == ({"port"}, {"size"})


def test_an_include_runs_again_when_a_map_deep_in_its_argument_has_changed():
    templates = analysed(
        '{{ define "port" }}{{ .outer.inner.service.port }}{{ end }}'
        '{{ $inner := dict "service" .Values.web }}{{ $outer := dict "inner" $inner }}'
        '{{ include "port" (dict "outer" $outer) }}'
        '{{ $_ := set $inner "service" .Values.db }}{{ include "port" (dict "outer" $outer) }}'
        '{{ $_ := set $inner "service" .Values.cache }}{{ include "port" (dict "outer" $outer) }}'
    )

    assert all(templates.reads({}).reaches((key, "port")) for key in ("web", "db", "cache"))


def test_a_text_cannot_change_what_another_release_reads():
    templates = analysed('{{ $_ := set . "self" . }}{{ tpl .Values.text . }}')

    templates.reads({"text": '{{ $_ := set .self "db" .Values.db }}'})
    reads = templates.reads({"text": "{{ .self.db.size }}{{ .self.Values.web }}"})

    assert (reads.reaches(("web",)), reads.reaches(("db", "size"))) == (True, False)


def test_the_result_does_not_depend_on_the_order_of_sets():
    template = (
        '{{ $x := .Values }}{{ range $key, $_ := deepCopy (dict "a" 1 "b" 2 "c" 3) }}'
        "{{ $x = index $x $key }}{{ end }}"
    )
    script = (
        "from test_analysis_cost import analysed, steps\n"
        f"templates = analysed({template!r})\n"
        "print(steps(templates), sorted(templates.log.uses))"
    )
    path = os.pathsep.join([os.path.dirname(__file__), *sys.path])

    outputs = {
        run(sys.executable, "-c", script, env={"PYTHONHASHSEED": seed, "PYTHONPATH": path}).ok().out
        for seed in "123"
    }

    assert len(outputs) == 1


def test_a_template_that_calls_a_recursive_one_is_analysed_once():
    defines = (
        '{{ define "walk" }}{{ include "walk" . }}{{ end }}'
        '{{ define "costly" }}{{ include "walk" . }}{{ range ' + ITEMS + " }}{{ end }}{{ end }}"
    )
    once, often = (analysed(defines + '{{ include "costly" . }}' * times) for times in (1, 20))

    assert steps(often) < 2 * steps(once)


@pytest.mark.parametrize(
    "reader", ['{{ include "port" $map }}', '{{ tpl "{{ .service.port }}" $map }}']
)
def test_a_loop_sees_what_it_adds_to_a_map_that_it_has_handed_on(reader):
    templates = analysed(
        '{{ define "port" }}{{ .service.port }}{{ end }}{{ $map := dict }}'
        + reader
        + "{{ range .Values.items }}"
        + reader
        + '{{ $_ := set $map "service" $.Values.db }}{{ end }}'
    )

    assert templates.reads({}).reaches(("db", "port"))
