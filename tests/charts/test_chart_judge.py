"""One release's values against one chart, with the real Helm."""

import json
import textwrap
from pathlib import Path
from unittest.mock import Mock

import pytest
import yaml

from helm_inlay.charts.chart import files
from helm_inlay.charts.chart.coalesce import coalesce
from helm_inlay.charts.chart.defaults import Defaults
from helm_inlay.charts.check import value_variants
from helm_inlay.charts.check.judge import Judge
from helm_inlay.charts.fetch.from_source import packaged
from helm_inlay.charts.render.helm import Capabilities, Helm
from helm_inlay.charts.render.install import Install
from helm_inlay.files.result_cache import ResultCache
from helm_inlay.model.data import leaves, merge, show_path
from helm_inlay.model.errors import InlayError
from support.chart_servers import chart, package, site
from support.harness import parse, run, write
from support.programs import need

TRAPS = yaml.safe_load((Path(__file__).parents[1] / "data/chart-traps.yaml").read_text())
CASES = [
    pytest.param(trap["files"], case, id=f"{name}: {title}")
    for name, trap in TRAPS.items()
    for title, case in trap["cases"].items()
]
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Chart.Name }}}\n"
ECHO = {"templates/a.yaml": "seen: {{ toJson .Values }}"}


def write_trap(folder, content):
    def as_manifest(name, text):
        return CONFIG_MAP + text if name.endswith("templates/a.yaml") else text

    return chart(folder, files={name: as_manifest(name, text) for name, text in content.items()})


def no_documents(url):
    raise InlayError(f"{url} cannot be fetched")


def template(folder, values):
    return run("helm", "template", folder, "--values=-", stdin=json.dumps(values))


@pytest.fixture
def helm(tmp_path_factory):
    need("helm")
    return Helm(tmp_path_factory.mktemp("helm"), ResultCache(is_on=False))


def judged(helm, folder, values, fetch=no_documents, **more):
    judge = Judge(packaged(folder), helm, fetch, Capabilities())
    return judge.judge(Install("app", "apps", values, **more))


def brief(verdict):
    parts = ((f.kind, show_path(f.path), show_path(f.instead)) for f in verdict.faults)
    return sorted(" ".join(filter(None, each)) for each in parts)


@pytest.mark.parametrize(("content", "case"), CASES)
def test_a_trap_gives_just_its_faults(helm, tmp_path, content, case):
    folder, values = write_trap(tmp_path, content), case["values"]
    paths = {key: frozenset(map(tuple, case.get(key, []))) for key in ("unknown", "extensible")}
    verdict = judged(helm, folder, values, **paths)
    assert brief(verdict) == sorted(case.get("faults", []))
    assert bool(verdict.doubt) == case.get("doubt", False)
    if any(fault.kind != "no-effect" for fault in verdict.faults):
        assert template(folder, values).code == 1
    if "alive" in case:
        on = merge(values, case["alive"])
        usual = template(folder, on).ok().out
        for path in dict(leaves(values)).keys() - dict(leaves(case["alive"])).keys():
            assert template(folder, value_variants.removed(on, [path])).out != usual, path


def test_a_sound_release_takes_one_render_and_idle_keys_two_more(helm, tmp_path):
    helm.template = Mock(wraps=helm.template)
    folder = write_trap(tmp_path, TRAPS["plain"]["files"])
    assert brief(judged(helm, folder, {"image": {"pullPolicy": "Never"}})) == []
    assert helm.template.call_count == 1
    assert len(judged(helm, folder, {f"stray{n}": n for n in range(20)}).faults) == 20
    assert helm.template.call_count == 4


def test_helm_overrules_what_the_templates_seem_to_say(helm, tmp_path):
    content = {"templates/a.yaml": "a: {{ .Values.map.a }}\nall: {{ .Values.map | quote }}"}
    values = {"map": {"b": 1}, "stray": 1}
    assert brief(judged(helm, write_trap(tmp_path, content), values)) == ["no-effect stray"]


def test_the_schema_is_skipped_where_flux_skips_it(helm, tmp_path):
    folder = write_trap(tmp_path, TRAPS["schema"]["files"])
    verdict = judged(helm, folder, {"replicas": "two", "stray": 1}, validates=False)
    assert brief(verdict) == ["no-effect stray"]


def test_a_refused_value_is_not_quoted(helm, tmp_path):
    folder = write_trap(tmp_path, TRAPS["schema"]["files"])
    (fault,) = judged(helm, folder, {"image": {"tag": "hunter2's"}}).faults
    assert "does not match pattern" in fault.reason and "hunter2" not in fault.reason


def test_remote_references_come_from_us_and_agree_with_helm(helm, tmp_path):
    with site(tmp_path / "site") as served:
        documents = {
            "root.json": {
                "$id": f"{served.url}/root.json",
                "properties": {"pod": {"$ref": "parts/pod.json#/pod"}},
                "definitions": {"count": {"type": "integer"}},
            },
            "parts/pod.json": {
                "pod": {"properties": {"count": {"$ref": "../root.json#/definitions/count"}}},
                "unused": {"$ref": "absent.json"},
            },
        }
        write(served.folder, {name: json.dumps(each) for name, each in documents.items()})
        schema = json.dumps({"$ref": f"{served.url}/root.json"})
        folder = write_trap(tmp_path / "chart", {"values.schema.json": schema})

        def fetch(url):
            path = served.folder / url.removeprefix(f"{served.url}/")
            return path.read_bytes() if path.exists() else no_documents(url)

        assert brief(judged(helm, folder, {"pod": {"count": 1}}, fetch)) == []
        assert brief(judged(helm, folder, {"pod": {"count": "a"}}, fetch)) == ["schema pod.count"]
        with pytest.raises(InlayError, match=r"root\.json cannot be fetched"):
            judged(helm, folder, {})
        assert served.requests == []
        assert [template(folder, {"pod": {"count": n}}).code for n in (1, "a")] == [0, 1]


def test_a_reference_to_a_file_is_not_followed(helm, tmp_path):
    outside = write(tmp_path, {"outside.json": '{"const": "private"}'}) / "outside.json"
    schema = json.dumps({"$ref": outside.as_uri()})
    with pytest.raises(InlayError, match="which Flux cannot load") as caught:
        judged(helm, write_trap(tmp_path / "chart", {"values.schema.json": schema}), {})
    assert "private" not in str(caught.value)


def test_helm_gets_neither_the_users_cluster_nor_their_settings(tmp_path, monkeypatch):
    need("helm")
    config = write(tmp_path, {"config": "not: [a kubeconfig"}) / "config"
    monkeypatch.setenv("KUBECONFIG", str(config))
    monkeypatch.setenv("HELM_DEBUG", "true")
    (tmp_path / "scratch").mkdir()
    folder = write_trap(tmp_path / "chart", TRAPS["failing"]["files"])
    (fault,) = judged(Helm(tmp_path / "scratch", ResultCache(is_on=False)), folder, {}).faults
    assert fault.reason.endswith("give a password")


def test_the_files_of_a_directory_are_those_that_helm_packages(tmp_path):
    need("helm")
    rules = "# a comment\n*.md\n/top.txt\nci/\ndocs/*.txt\nkept/\n"
    names = "a.md sub/b.md top.txt sub/top.txt ci/a sub/ci/a docs/a.txt docs/sub/a.txt kept"
    content = dict.fromkeys([*names.split(), "templates/.hidden", "templates/a.txt"], "")
    folder = chart(tmp_path / "chart", files={**content, ".helmignore": rules})
    (archive,) = package([folder], tmp_path)
    assert packaged(folder).files.keys() == files.unpack(archive.read_bytes(), "").keys()


def test_defaults_and_nulls_are_as_helm_merges_them(tmp_path):
    need("helm")
    imports = ["shared", {"child": "nested.inner", "parent": "taken"}]
    dependencies = [
        {"name": "sub", "version": "1.0.0", "alias": "a", "import-values": imports},
        {"name": "sub", "version": "1.0.0", "alias": "b", "condition": "b.wanted"},
    ]
    own = "map: {x: 1, z: 2}\ngone: 1\na: {size: 2}\nb: {wanted: true}\ntaken: {second: 9}\n"
    sub = """\
        size: 1
        nested:
          inner: {first: 1, second: 2}
        exports:
          shared: {exported: 1}
        """
    folder = chart(tmp_path, dependencies=dependencies, files={"values.yaml": own})
    write(folder, {name: CONFIG_MAP + text for name, text in ECHO.items()})
    chart(folder / "charts/sub", "sub", files={"values.yaml": textwrap.dedent(sub)})
    values = {"map": {"x": None, "new": None}, "gone": None, "b": {"wanted": False}}
    seen = parse(template(folder, values).ok().out)[0]["seen"]
    defaults = Defaults(packaged(folder), values)
    assert coalesce(packaged(folder), values).values == seen
    assert defaults.source(("taken", "first")) == "sub@1.0.0/values.yaml:3"
    assert defaults.source(("a", "size")) == "app@1.0.0/values.yaml:3"
