"""`explain` and Helm's errors show no Secret that is written among a release's values."""

import json

import pytest

from support.chart_servers import chart
from support.fleets import adding, app, cluster_files, owner, variables
from support.harness import commit, manifest, parse, ref, release, run
from support.programs import need

MARKER = "hunter2marker"
OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
SECRET = manifest("v1", "Secret", "extra", "apps", stringData={"pin": MARKER})
APPLIED = {"kubectl.kubernetes.io/last-applied-configuration": MARKER}
VALUES = {
    "list": [SECRET],
    "map": SECRET,
    "deep": {"kind": "Secret", "data": {"a": {"b": MARKER}}, "annotations": APPLIED},
    "text": json.dumps(SECRET),
    "url": f"postgres://user:{MARKER}@db.example.com",
    "edit": {"target": {"kind": "Secret"}, "patch": f"- {{path: /data/pin, value: {MARKER}}}"},
    "plain": {"kind": "ConfigMap", "data": {"a": "shown"}},
}
FORMS = [(), ("-o", "json"), ("--charts",), ("--charts", "-o", "json"), ("-o", "yaml")]


@pytest.fixture
def fleet(tmp_path):
    """Commit a release, and return a function that runs a command which must not leak."""
    need("helm", "kustomize")
    root = tmp_path / "fleet"

    def command(*arguments):
        done = run("helm-inlay", *arguments, cwd=root, env={"HELM_INLAY_CACHE": tmp_path / "cache"})
        assert MARKER not in done.out + done.err
        return done

    def make(lower, own=None, files=None, **kustomization):
        chart(root / "chart", "web", files=files or {})
        source = {"spec": {"chart": "chart", "sourceRef": OWN}}
        web = release("web", chart=source, valuesFrom=[ref("web")], values=own or {})
        written = app("web", values=json.dumps(lower)) | {"apps/web/release.yaml": web}
        commit(root, cluster_files(owner("web", **kustomization)) | written)
        return command

    return make


@pytest.mark.parametrize("form", FORMS, ids=" ".join)
def test_no_form_shows_a_secret(fleet, form):
    shown = fleet(VALUES)("explain", ".", "web", *form).ok().out
    assert "(hidden)" in shown and "shown" in shown and "postgres://db.example.com" in shown


def test_a_path_into_a_secret_does_not_show_it(fleet):
    command = fleet(VALUES)
    for pattern in ("web", "*"):
        for path in ("map.stringData.pin", "list[0].stringData.pin"):
            assert "(hidden)" in command("explain", ".", pattern, path).ok().out
        assert "(a login is hidden)" in command("explain", ".", pattern, "url").ok().out


def test_json_and_yaml_say_which_values_are_hidden(fleet):
    command = fleet(VALUES)
    (found,) = command("explain", "-o", "json").json["releases"]
    hidden = {row["path"] for row in found["values"] if row.get("hidden")}
    assert {"list", "map.stringData.pin", "text", "url"} <= hidden
    assert not {"map.kind", "plain.data.a"} & hidden
    done = command("explain", "-o", "yaml").ok()
    assert parse(done.out)[0]["list"] == [SECRET | {"stringData": {"pin": "(hidden)"}}]
    assert "list[0].stringData.pin, map.stringData.pin, text, url, which may be secret" in done.err


def test_an_overridden_secret_is_hidden_even_if_its_kind_is_overridden_too(fleet):
    lower = dict.fromkeys(("gone", "other", "same"), SECRET) | {"list": [SECRET]}
    content = {"stringData": {"pin": "new"}}
    own = {"gone": "off", "other": {"kind": "Other", **content}, "same": content, "list": []}
    patches = [adding("/spec/values/patched", value) for value in (SECRET, "off")]
    command = fleet(lower, own, patches=patches)
    for form in FORMS[:2]:
        command("explain", *form).ok()


def test_the_charts_defaults_may_hold_a_secret_or_make_a_value_one(fleet):
    defaults = {"theirs": SECRET, "list": [SECRET], "ours": {"kind": "Secret"}}
    values = {"list": [], "ours": {"stringData": {"pin": MARKER}}}
    command = fleet(values, files={"values.yaml": json.dumps(defaults)})
    for form in FORMS[2:4]:
        command("explain", *form).ok()


def test_a_variable_that_goes_into_a_secret_is_hidden(fleet):
    def values(name):
        listed = manifest("v1", "Secret", name, "apps", stringData={"pin": "${PIN}"})
        return {"list": [listed], "zone": "${ZONE}"}

    known = variables(PIN=MARKER, ZONE="north")
    fleet(values("old"), postBuild=known)
    command = fleet(values("new"), postBuild=known)
    assert "${ZONE}: north" in command("explain").ok().out
    command("explain", "-o", "json").ok()
    assert command("diff", "--against", "HEAD~", "-o", "json").code == 1


@pytest.mark.parametrize(
    "template",
    [
        "{{ tpl (toYaml .Values.map) . }}",
        "{{ tpl .Values.text . }}",
        "{{ fail (toYaml .Values.list) }}",
        "{{ range .Values.map.stringData.pin }}{{ end }}",
        "{{ fail (b64enc .Values.map.stringData.pin) }}",
    ],
)
def test_a_failing_template_does_not_quote_a_secret(fleet, template):
    broken = SECRET | {"type": "{{ .Values.absent.key }}"}
    values = {"map": broken, "text": json.dumps(broken), "list": [broken]}
    command = fleet(values, files={"templates/extra.yaml": template})
    for name in ("check", "render"):
        done = command(name)
        assert done.code == 1
        assert "templates/extra.yaml:1" in done.out + done.err and "(hidden)" in done.out + done.err


def test_a_schema_that_refuses_a_secrets_value_does_not_quote_it(fleet):
    content = {"properties": {"stringData": {"additionalProperties": {"pattern": "^[0-9]+$"}}}}
    files = {"values.schema.json": json.dumps({"properties": {"map": content}})}
    assert "schema: map.stringData.pin" in fleet({"map": SECRET}, files=files)("check").out
