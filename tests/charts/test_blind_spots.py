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
