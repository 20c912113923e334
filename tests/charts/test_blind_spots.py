"""What `check` finds where the templates alone do not tell, and what it names as unjudged."""

import json

import pytest

from support.chart_servers import chart
from support.harness import run, write
from support.programs import need

RELEASE = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app, namespace: apps}
spec:
  interval: 1h
  chart:
    spec:
      chart: chart
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  values: %s
"""
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations:\n"
LOOKUP = '{{- $old := lookup "v1" "Secret" "apps" "db" }}\n'


@pytest.fixture
def check(tmp_path, monkeypatch):
    """Check a release against a chart whose template is the annotations of a ConfigMap."""
    need("helm", "kustomize", "git")
    monkeypatch.setenv("HELM_INLAY_CACHE", str(tmp_path / "cache"))
    root = tmp_path / "repo"

    def checked(defaults, template, values, helpers=""):
        body = "".join(f"    {line}\n" for line in template.splitlines())
        files = {"templates/a.yaml": CONFIG_MAP + body, "templates/_helpers.tpl": helpers}
        chart(root / "chart", files={"values.yaml": defaults, **files})
        write(root, {"app/kustomization.yaml": "resources: [r.yaml]"})
        write(root, {"app/r.yaml": RELEASE % values})
        run("git", "init", "-q", root).ok()
        return json.loads(run("helm-inlay", "check", root / "app", "-o", "json").out)

    return checked


def brief(report):
    parts = ((f["kind"], f["path"], f["suggestion"]) for f in report["findings"])
    return [" ".join(filter(None, each)) for each in parts]


def notes(report):
    return "\n".join(report["coverage"]["unseen"])


@pytest.mark.parametrize(
    "template",
    [
        LOOKUP + 'a: {{ toJson $old | quote }}\nb: {{ required "no size" .Values.size }}',
        '{{- $x := include "asks" . }}\nb: {{ required "no size" .Values.size }}',
    ],
)
def test_a_lookup_does_not_excuse_a_failure_that_it_cannot_cure(check, template):
    helpers = '{{ define "asks" }}' + LOOKUP + "{{ end }}"
    assert brief(check("size: a", template, '{size: ""}', helpers)) == ["render size"]


@pytest.mark.parametrize(
    "template",
    [
        '{{- $x := $old.data }}\na: {{ required "none" $x }}',
        '{{- $x := "" }}{{ if $old }}{{ $x = "a" }}{{ end }}\na: {{ required "none" $x }}',
        '{{- if not $old }}\n{{ fail "none" }}\n{{ end }}',
        '{{- $_ := set .Values "x" $old.data }}\na: {{ required "none" .Values.x }}',
        'a: {{ $old.data |\n required "none" }}',
    ],
)
def test_a_lookup_excuses_a_failure_that_its_answer_could_cure(check, template):
    report = check("{}", LOOKUP + template, "{}")
    assert brief(report) == [] and "only the cluster has" in notes(report)


def test_a_long_message_keeps_its_cause(check):
    calls = (
        f'{{{{ define "level{n}" }}}}{{{{ include "level{n + 1}" . }}}}{{{{ end }}}}'
        for n in range(8)
    )
    helpers = "".join(calls) + '{{ define "level8" }}{{ tpl .Values.text . }}{{ end }}'
    report = check('text: "{{ .Values.a.b }}"', 'a: {{ include "level0" . }}', "{}", helpers)
    assert "nil pointer" in report["findings"][0]["message"]


def test_a_valid_key_of_the_same_name_on_the_line_hides_nothing(check):
    template = 'a: "{{ .Values.db.enabled }} {{ .Values.db.disk.size }}"'
    values = "{db: {enabled: true, disk: {enabled: false}}}"
    report = check("db: {enabled: false, disk: {size: 1}}", template, values)
    assert brief(report) == ["no-effect db.disk.enabled"]


@pytest.mark.parametrize(
    ("known", "stray"),
    [
        ("targetCPUUtilizationPercentage", "targetMemoryUtilizationPercentage"),
        ("securityContext", "podSecurityContext"),
        ("httpPort", "httpsPort"),
        ("ipv4Address", "ipv6Address"),
    ],
)
def test_a_key_with_another_meaning_is_not_suggested(check, known, stray):
    report = check(f"{known}: a", f"a: {{{{ .Values.{known} }}}}", f"{{{stray}: b}}")
    assert brief(report) == [f"no-effect {stray}"]


@pytest.mark.parametrize(
    ("template", "values", "found"),
    [
        ("a: x{{ if .Values.debug }}y{{ end }}", '{debug: "false"}', ["type debug"]),
        ("a: {{ .Values.debug | quote }}", '{debug: "false"}', []),
        ('a: x{{ if eq (toString .Values.debug) "true" }}y{{ end }}', '{debug: "false"}', []),
        ("a: app:{{ .Values.tag }}", "{tag: 1.20}", ["type tag"]),
        ("a: app:{{ .Values.tag }}", "{tag: 20240131}", ["type tag"]),
        ("a: app:{{ .Values.tag | int }}", "{tag: 20240131}", []),
        ("a: app:{{ .Values.tag }}", "{tag: 1.2}", []),
        ("a: app:{{ .Values.tag }}", '{tag: "1.20"}', []),
        ("a: {{ .Values.cpu | quote }}", "{cpu: 0.50}", []),
    ],
)
def test_a_type_is_a_finding_only_if_it_changes_the_meaning(check, template, values, found):
    assert brief(check('{debug: false, tag: "1.0", cpu: 500m}', template, values)) == found


def test_a_copy_of_all_the_values_hides_no_key_in_silence(check):
    template = 'a: "{{ .Values.replicas }}"\nb: {{ toJson .Values | quote }}'
    report = check("{replicas: 1, labels: {}}", template, "{replcas: 3, other: 1, labels: {a: b}}")
    assert brief(report) == ["no-effect replcas replicas"]
    assert "reads other: the chart prints a copy" in notes(report)


def test_where_the_analysis_gives_up_renders_judge(check):
    keys = " ".join(f'"k{n}"' for n in range(50))
    wide = f"{{{{ range $a := list {keys} }}}}{{{{ $x = or $x (get $.Values $a) }}}}{{{{ end }}}}"
    deep = wide.replace("$.Values", "(default dict $x)")
    template = (
        "{{- $x := dict }}" + wide + deep * 2 + '\na: "{{ .Values.replicas }}{{ .Values.b }}"'
    )
    report = check("replicas: 1", template, "{replcas: 3, other: 1, b: 1}")
    assert brief(report) == ["no-effect replcas replicas"]
    assert "reads other: nothing changes now, and the templates are too complex" in notes(report)
    named = (
        "{{ range $.Values.map }}{{ if kindIs `map` . }}{{ if .flag }}{{ end }}{{ end }}{{ end }}"
    )
    report = check("map: {size: 1}", named + template, "{map: {moved: {flag: 1, more: 1}}}")
    assert "reads map.moved: nothing changes now" in notes(report)


def test_defaults_under_one_key_count_as_declared(check):
    template = (
        '{{- $_ := set $ "Values" (mergeOverwrite .Values.base (omit .Values "base")) }}\n'
        "a: {{ .Values.cpu }}"
    )
    report = check("base: {cpu: a, spare: b}", template, "{spare: c, stray: d}")
    assert brief(report) == ["no-effect stray"]


@pytest.mark.parametrize("value", ["true", "false"])
def test_a_misspelt_switch_is_found_beside_any_number_of_lookalikes(check, value):
    defaults, labels = (", ".join(f"label-{c}-name{s}: x" for c in "abcdefghij") for s in ("", "s"))
    template = (
        'a: "{{ .Values.agent.enabled }}"\nb: {{ toJson .Values.labels | quote }}\n'
        "{{ if .Values.dump }}c: {{ toJson .Values.agent | quote }}{{ end }}"
    )
    report = check(
        f"{{labels: {{{defaults}}}, agent: {{enabled: true}}}}",
        template,
        f"{{labels: {{{labels}}}, agent: {{enabeld: {value}, other: 1}}}}",
    )
    assert brief(report) == ["no-effect agent.enabeld agent.enabled"]
    assert "reads agent.other: nothing changes now" in notes(report)


@pytest.mark.parametrize(
    "chosen",
    [
        "{{ if .Values.pod.new }}{{ toJson .Values.pod.new }}{{ else }}{{ toJson .Values.pod }}"
        "{{ end }}",
        "{{ .Values.pod.new | default .Values.pod.old | toJson }}",
    ],
)
def test_a_fallback_that_the_defaults_rule_out_reads_nothing(check, chosen):
    def found(values):
        return brief(check("pod: {new: {user: 1}}", f"a: '{chosen}'", values))

    assert found("{pod: {old: 1}}") == ["no-effect pod.old"]
    assert found("{pod: {old: 1, new: null}}") == []
