"""`check`, `diff --charts` and `explain --charts`, with the real Helm and charts on loopback."""

import json
import os
import pty
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from support import servers
from support.chart_servers import SOURCES, chart, chart_registry, chart_repository, site
from support.harness import commit, config_map, manifest, ref, run, secret, to_yaml, write
from support.programs import ROOT, need

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n"
SCHEMA = {"properties": {"replicas": {"type": "integer"}}}
OLD = {
    "values.yaml": "replicas: 1\nimage:\n  tag: a\n  policy: Always\nlimits: {}\nmode: fast\n",
    "values.schema.json": json.dumps(SCHEMA),
    "templates/a.yaml": HEAD
    + """\
  name: {{ .Release.Name }}.{{ .Release.Namespace }}
  all: {{ list .Values.replicas .Values.image.tag .Values.image.policy | join " " }}
  limits: {{ toJson .Values.limits | quote }}
  password: {{ .Values.password | quote }}
  hosts: {{ range .Values.hosts }}{{ .name }}{{ end }}
  {{- if eq .Values.mode "bad" }}
  {{- fail (printf "%s in %s" .Release.Name .Values.password) }}
  {{- end }}
""",
}
# It moves `limits`, wants more replicas, and changes two defaults.
NEW = {
    "values.yaml": "replicas: 2\nimage:\n  tag: b\n  policy: Never\n"
    "resources: {limits: {}}\nmode: fast\n",
    "values.schema.json": json.dumps({"properties": {"replicas": {"minimum": 2}}}),
    "templates/a.yaml": OLD["templates/a.yaml"].replace(
        ".Values.limits", ".Values.resources.limits"
    ),
}
FROM_INDEX = (
    "chart: {spec: {chart: app, version: '%s', sourceRef: {kind: HelmRepository, name: charts}}}"
)
OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
INTERVAL = {"interval": "1h"}


def release(values, source=FROM_INDEX % "1.0.0", name="shop", annotations=None, **spec):
    """Its first value is on line 7."""
    metadata = {"name": name, "namespace": "apps", "annotations": annotations or {}}
    source = source if isinstance(source, str) else json.dumps(source)[1:-1]
    return (
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: "
        f"{json.dumps(metadata)}\n"
        f"spec:\n  {source}\n  values:\n{textwrap.indent(textwrap.dedent(values), '    ')}\n"
        + "".join(f"  {key}: {json.dumps(value)}\n" for key, value in (spec | INTERVAL).items())
    )


def by_path(path, source=OWN, **spec):
    return {"chart": {"spec": {"chart": path, "sourceRef": source, **spec}}}


def kustomization(name, path, **spec):
    spec = {"interval": "1h", "path": path, "prune": True, "sourceRef": OWN, **spec}
    return manifest(
        "kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system", spec=spec
    )


def cluster_files(name, path="apps", **apps):
    return {
        f"clusters/{name}/sync.yaml": [
            kustomization("flux-system", f"clusters/{name}"),
            kustomization("sources", "sources"),
            kustomization("apps", path, **apps),
        ]
    }


@pytest.fixture(scope="module")
def charts(tmp_path_factory):
    need("helm", "kustomize")
    folder = tmp_path_factory.mktemp("charts")
    return chart(folder / "old", files=OLD), chart(folder / "new", version="2.0.0", files=NEW)


@pytest.fixture(scope="module")
def index(charts, tmp_path_factory):
    with chart_repository(tmp_path_factory.mktemp("index"), *charts) as served:
        yield served


class Fleet:
    """A repository with the cluster `lab`, which applies `apps` and `sources`."""

    def __init__(self, folder, index):
        self.folder, self.cache = folder / "fleet", folder / "cache"
        self.commit({**cluster_files("lab"), "sources/charts.yaml": index.helm_repository()})

    def write(self, files):
        write(self.folder, files)
        return self

    def commit(self, files):
        commit(self.folder, files)
        return self

    def run(self, *arguments, **env):
        env = {"HELM_INLAY_CACHE": self.cache, **env}
        return run("helm-inlay", *arguments, cwd=self.folder, env=env)

    def findings(self, *arguments, **env):
        result = self.run("check", *arguments, "-o", "json", **env)
        assert result.code < 2, result.err
        found = result.json["findings"]
        assert result.code == bool(found)
        return [f"{each['source']} {each['kind']} {each['path']}".strip() for each in found]


@pytest.fixture
def fleet(tmp_path, index):
    return Fleet(tmp_path, index)


def test_each_kind_of_finding_has_the_line_of_its_key(fleet):
    values = """\
        replicas: two
        image:
          tag: c
          limits:
            cpu: 1
        hosts:
        - name: a
        - name: b
          prot: 80
        """
    refs = [ref("more"), ref("absent", "Secret", targetPath="pasword")]
    fleet.write(
        {
            "apps/shop.yaml": release(values, valuesFrom=refs),
            "apps/bad.yaml": release("image: {tag: c}\nmode: bad", name="bad", targetNamespace="x"),
            "apps/more.yaml": to_yaml(config_map("more", {})).replace(
                "data: {}", "data:\n  values.yaml: |\n    image:\n      polcy: Never"
            ),
        }
    )
    assert fleet.findings() == [
        "apps/bad.yaml:8 render mode",
        "apps/more.yaml:9 no-effect image.polcy",
        "apps/shop.yaml:7 schema replicas",
        "apps/shop.yaml:10 no-effect image.limits",
        "apps/shop.yaml:15 no-effect hosts[1].prot",
        "apps/shop.yaml:17 no-effect pasword",
    ]
    failing, _, _, misplaced, *_ = fleet.run("check", "-o", "json").json["findings"]
    assert "x-bad in" in failing["message"]
    assert (misplaced["cluster"], misplaced["release"]) == ("clusters/lab", "apps/shop")
    assert misplaced["suggestion"] is None


def test_a_sound_fleet_passes_and_says_what_it_covers(fleet):
    result = fleet.write({"apps/shop.yaml": release("replicas: 2")}).run("check").ok()
    assert (result.out, result.err) == (
        "No findings\n",
        "helm-inlay: covers 1 release in 1 cluster\n",
    )


def test_what_is_unread_or_unknown_may_put_a_value_right(fleet):
    outside = {"substitute": {"KNOWN": "two"}, "substituteFrom": [ref("outside", "Secret")]}
    low = config_map("low", "replicas: two\nmode: bad")
    fleet.write(
        {
            **cluster_files("lab", postBuild=outside),
            "apps/a.yaml": release("replicas: ${COUNT}\n${KEY}: 1\nmode: ${MODE}", name="a"),
            "apps/b.yaml": release("{}", name="b", valuesFrom=[ref("low"), ref("high", "Secret")]),
            "apps/c.yaml": release("replicas: ${KNOWN}\nimgae: ${X}", name="c"),
            "apps/low.yaml": low,
        }
    )
    assert fleet.findings() == ["apps/c.yaml:7 schema replicas", "apps/c.yaml:8 no-effect imgae"]
    assert "whether apps/b in clusters/lab renders" in fleet.run("check").err


def test_helm_is_never_given_a_secret(fleet):
    hidden = secret("hidden", "password: hunter2\nprivate-name: 1")
    text = release("mode: bad", valuesFrom=[ref("hidden", "Secret")])
    result = fleet.write({"apps/shop.yaml": text, "apps/secret.yaml": hidden}).run("check")
    said = result.out + result.err
    assert "shop in" in said and "hunter2" not in said and "private-name" not in said


def test_a_shared_line_is_one_finding_and_only_if_it_is_idle_everywhere(fleet):
    def overlay(version):
        patch = f"- {{op: replace, path: /spec/chart/spec/version, value: {version}}}"
        return {"resources": ["../base"], "patches": [{"target": {"name": "shop"}, "patch": patch}]}

    fleet.write(
        {
            **cluster_files("lab", "apps/new"),
            **cluster_files("test", "apps/new"),
            **cluster_files("prod", "apps/old"),
            "apps/base/shop.yaml": release("limits: {cpu: 1}\nstray: 1"),
            "apps/base/kustomization.yaml": {"resources": ["shop.yaml"]},
            "apps/old/kustomization.yaml": overlay("1.0.0"),
            "apps/new/kustomization.yaml": overlay("2.0.0"),
        }
    )
    stray = "apps/base/shop.yaml:8 no-effect stray"
    assert fleet.findings() == fleet.findings("clusters/lab") == [stray]
    assert (
        "apps/shop in lab, prod, test, with the chart app 2.0.0, app 1.0.0"
        in fleet.run("check").out
    )
    fleet.commit({}).write({"apps/old/kustomization.yaml": overlay("2.0.0")})
    assert fleet.findings("--against", "HEAD") == ["apps/base/shop.yaml:7 no-effect limits"]


def test_a_key_that_holds_an_anchor_is_not_idle(fleet):
    values = """\
        x-tag: &tag c
        limits: &limits
          cpu: 1
        image:
          tag: *tag
          limits: *limits
        """
    fleet.write({"apps/shop.yaml": release(values)})
    assert fleet.findings() == ["apps/shop.yaml:12 no-effect image.limits"]


def test_an_annotation_accepts_keys(fleet):
    values = "a: 1\nb: {c: 1}\nhosts: [{name: a, d: 1}]\nimage: {e: 1}\nf: 1"
    accept = {"helm-inlay.dev/accept": "a, b\nhosts.d,*.e"}
    everything = {"helm-inlay.dev/accept": "*"}
    fleet.write(
        {
            "apps/shop.yaml": release(values, annotations=accept),
            "apps/private.yaml": release("a: 1", FROM_INDEX % "9.0.0", "private", everything),
        }
    )
    assert fleet.findings() == ["apps/shop.yaml:11 no-effect f"]
    assert "unchecked: apps/private in clusters/lab: its annotation" in fleet.run("check").err
    fleet.write({"apps/shop.yaml": release(values, annotations={"helm-inlay.dev/accept": "a..b"})})
    fleet.run("check").fails("apps/shop.yaml:3", "empty key", code=2)


def test_against_reports_only_what_is_new(fleet):
    old = "stray: 1\nhosts:\n- {name: a, prot: 1}"
    fleet.commit({"apps/shop.yaml": release(old), "apps/other.yaml": release("x: 1", name="other")})
    assert fleet.findings("--against", "HEAD") == []
    fleet.write(
        {"apps/shop.yaml": release("new: 1\nstray: 2\nhosts:\n- {name: b}\n- {name: a, prot: 1}")}
    )
    assert fleet.findings("--against", "HEAD") == ["apps/shop.yaml:7 no-effect new"]
    fleet.run("check", "--against", "nowhere").fails("nowhere", code=2)


def test_a_chart_that_cannot_be_fetched_fails_the_run_and_the_rest_is_checked(fleet):
    fleet.write(
        {
            "apps/a.yaml": release("x: 1", FROM_INDEX % "9.0.0", "a"),
            "apps/b.yaml": release("x: 1", {"chartRef": ref("nowhere", "OCIRepository")}, "b"),
            "apps/c.yaml": release("x: 1", by_path("charts/none"), "c"),
            "apps/d.yaml": release("x: 1", name="d"),
        }
    )
    result = fleet.run("check", "-o", "json")
    result.fails("9.0.0", "OCIRepository apps/nowhere", "no charts/none/Chart.yaml", code=2)
    assert [each["release"] for each in result.json["unchecked"]] == ["apps/a", "apps/b", "apps/c"]
    assert [each["release"] for each in result.json["findings"]] == ["apps/d"]
    assert (
        "::error file=apps/a.yaml,line=1,title=unchecked" in fleet.run("check", "-o", "github").out
    )


def test_a_chart_and_its_schema_are_fetched_once_and_then_work_offline(fleet, tmp_path):
    with site(tmp_path / "site") as served:
        write(served.folder, {"schema.json": json.dumps(SCHEMA)})
        schema = json.dumps({"$ref": f"{served.url}/schema.json"})
        served.add(chart(tmp_path / "app", files={**OLD, "values.schema.json": schema}))
        releases = {f"apps/{n}.yaml": release("replicas: a", FROM_INDEX % "1.x", n) for n in "ab"}
        fleet.commit({**releases, "sources/charts.yaml": served.helm_repository()})
        fleet.run("check", "--offline").fails("not in the cache", code=2)
        found = fleet.findings()
        assert sorted(served.paths) == ["/app-1.0.0.tgz", "/index.yaml", "/schema.json"]
        assert fleet.findings("--offline") == found != []
        for command in ("explain", "diff"):
            assert fleet.run(command, HELM_INLAY_CACHE=tmp_path / "empty").code < 2
        assert len(served.paths) == 3


def test_charts_are_found_in_every_kind_of_source(fleet, charts, tmp_path):
    """Only the new chart ignores `limits`, and only its values file makes the old one fail."""
    (tmp_path / "git").mkdir()
    commit(shutil.copytree(charts[1], tmp_path / "git/other/deploy/app").parents[1])
    shutil.copytree(charts[1], fleet.folder / "charts/app")
    with (
        chart_registry(tmp_path / "registry", *charts) as registry,
        servers.git_daemon(tmp_path / "git") as git_url,
    ):
        by_range = {
            "chart": "app",
            "version": ">1.0.0",
            "sourceRef": ref("charts", "HelmRepository"),
        }
        other = {"url": f"{git_url}/other", "ref": {"branch": "main"}, **INTERVAL}
        accept = {"helm-inlay.dev/accept": "spec.url"}  # Flux's CRD refuses a git:// address.
        copy = [{"from": "@own/charts/app/", "to": "@artifact/"}]
        generator = {
            "sources": [{"alias": "own", **OWN}],
            "artifacts": [{"name": "made", "copy": copy}],
        }
        sources = {
            "index": FROM_INDEX % "*",
            "registry": by_path("app", ref("registry", "HelmRepository"), version="^2"),
            "artifact": {"chartRef": ref("chart", "OCIRepository")},
            "helm-chart": {"chartRef": ref("named", "HelmChart")},
            "git": by_path("./deploy/app", ref("other", "GitRepository")),
            "own": by_path("charts/app"),
            "generated": {"chartRef": ref("made", "ExternalArtifact")},
        }
        fleet.write(
            {
                **{f"apps/{n}.yaml": release("limits: {}", s, n) for n, s in sources.items()},
                "sources/more.yaml": [
                    registry.helm_repository("registry"),
                    registry.oci_repository("app", ref={"semver": "2.x"}),
                    manifest(SOURCES, "HelmChart", "named", spec=by_range | INTERVAL),
                    manifest(SOURCES, "GitRepository", "other", annotations=accept, spec=other),
                    manifest(
                        "source.extensions.fluxcd.io/v1beta1",
                        "ArtifactGenerator",
                        "all",
                        spec=generator,
                    ),
                ],
            }
        )
        assert fleet.findings() == [f"apps/{n}.yaml:7 no-effect limits" for n in sorted(sources)]


def test_a_bucket_elsewhere_is_not_sent_credentials_unasked(fleet):
    spec = {"endpoint": "s3.example.invalid", "bucketName": "charts"}
    fleet.write(
        {
            "sources/bucket.yaml": manifest(SOURCES, "Bucket", "bucket", spec=spec),
            "apps/shop.yaml": release("{}", by_path("app", ref("bucket", "Bucket"))),
        }
    )
    fleet.run("check", "--offline").fails("AWS credentials", "--allow-reads", code=2)
    fleet.run("check", "--offline", "--allow-reads").fails("not in the cache", code=2)


def test_a_generator_may_merge_values_into_a_chart_from_a_registry(fleet, charts, tmp_path):
    with chart_registry(tmp_path / "registry", charts[0]) as registry:
        copy = [
            {"from": "@chart/", "to": "@artifact/"},
            {"from": "@own/prod.yaml", "to": "@artifact/app/values.yaml", "strategy": "Merge"},
        ]
        sources = [{"alias": "own", **OWN}, {"alias": "chart", **ref("chart", "OCIRepository")}]
        spec = {"sources": sources, "artifacts": [{"name": "made", "copy": copy}]}
        fleet.commit(
            {
                "prod.yaml": "image: {tag: c}\n",
                "apps/shop.yaml": release("{}", {"chartRef": ref("made", "ExternalArtifact")}),
                "sources/more.yaml": [
                    registry.oci_repository("app", ref={"tag": "1.0.0"}),
                    manifest(
                        "source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "all", spec=spec
                    ),
                ],
            }
        )
        (found,) = (
            fleet.run("explain", ".", "shop", "image", "--charts", "-o", "json")
            .ok()
            .json["releases"]
        )
        assert [(row["value"], row["source"]) for row in found["values"]] == [
            ("c", "prod.yaml:1"),
            ("Always", "chart/app/values.yaml:4"),
        ]
        fleet.write({"prod.yaml": "image: {tag: c}\nreplicas: two\n"})
        assert fleet.findings("--against", "HEAD") == ["prod.yaml:2 schema replicas"]


def test_a_chart_of_this_repository_gets_its_dependencies_and_values_files(fleet, index):
    dependencies = [
        {"name": "app", "version": "*", "repository": index.url, "alias": "web"},
        {"name": "lib", "version": "1.x", "repository": "file://../lib"},
    ]
    own = {
        "values.yaml": "",
        "templates/a.yaml": HEAD.replace("name: a", "name: b") + '  a: {{ include "lib.size" . }}',
        "Chart.lock": {"dependencies": [{**dependencies[0], "version": "1.0.0"}, dependencies[1]]},
    }
    chart(fleet.folder / "charts/shop", "shop", dependencies=dependencies, files=own)
    library = '{{ define "lib.size" }}{{ .Values.size | quote }}{{ end }}'
    chart(fleet.folder / "charts/lib", "lib", type="library", files={"templates/_a.tpl": library})
    source = by_path("charts/shop", valuesFiles=["./config/prod.yaml"])
    values = "size: 1\nweb:\n  limits: {cpu: 1}\n  imgae: {}"
    fleet.commit({"apps/shop.yaml": release(values, source), "config/prod.yaml": "web: {}"})
    assert fleet.findings() == ["apps/shop.yaml:10 no-effect web.imgae"]
    fleet.write({"config/prod.yaml": "web:\n  replicas: two"})
    assert fleet.findings("--against", "HEAD") == ["config/prod.yaml:2 schema web.replicas"]
    fleet.commit({}).write({"charts/lib/templates/_a.tpl": library.replace("s.size", "s.width")})
    assert fleet.findings("--against", "HEAD") == ["apps/shop.yaml:7 no-effect size"]
    assert "! size: the chart does not read this key" in fleet.run("diff", "--charts").out
    (fleet.folder / "config/prod.yaml").unlink()
    assert fleet.findings() == ["apps/shop.yaml:5 flux spec.chart"]


def test_diff_names_what_a_new_chart_breaks_and_the_defaults_that_change(fleet):
    values = "replicas: 1\nlimits: {cpu: 1}\nimage: {tag: c}\nstray: 1"
    fleet.commit({"apps/shop.yaml": release(values)})
    assert fleet.run("diff", "--charts").ok().out == ""
    fleet.write({"apps/shop.yaml": release(values, FROM_INDEX % "2.0.0")})
    result = fleet.run("diff", "--charts")
    assert (result.code, result.out.splitlines()[2:7]) == (
        1,
        [
            "== Findings",
            "! replicas: the chart's schema refuses this value: minimum: got 1, want 2",
            "    apps/shop in clusters/lab  apps/shop.yaml:7",
            "! limits: the chart does not read this key; did you mean resources.limits?",
            "    apps/shop in clusters/lab  apps/shop.yaml:8",
        ],
    )
    assert result.out.splitlines()[-2:] == [
        "  ~ (default) image.policy: Always -> Never  app@2.0.0/values.yaml:4, "
        "was app@1.0.0/values.yaml:4",
        "  + (default) resources.limits: {}  app@2.0.0/values.yaml:5",
    ]
    (found,) = fleet.run("diff", "--charts", "-o", "json").json["releases"]
    assert [each["path"] for each in found["findings"]] == ["replicas", "limits"]
    assert found["defaults"][0]["new"]["value"] == "Never"
    assert (
        "| `(default) image.policy` | `Always` |"
        in fleet.run("diff", "--charts", "-o", "markdown").out
    )
    fleet.write({"apps/shop.yaml": release(values, FROM_INDEX % "9.0.0")})
    fleet.run("diff", "--charts").fails("unchecked: apps/shop", code=2)


def test_explain_shows_the_defaults_and_marks_what_repeats_or_removes_one(fleet):
    text = release("replicas: 1\nimage: {policy: null}\nmode: fast", valuesFrom=[ref("low")])
    fleet.write({"apps/shop.yaml": text, "apps/low.yaml": config_map("low", "mode: safe")})
    (found,) = fleet.run("explain", "--charts", "-o", "json").ok().json["releases"]
    assert {row["path"]: (row["value"], row.get("default")) for row in found["values"]} == {
        "replicas": (1, "repeats"),
        "image.policy": (None, "removes"),
        "mode": ("fast", None),
        "image.tag": ("a", "is"),
        "limits": ({}, "is"),
    }
    shown = fleet.run("explain", ".", "shop", "image.tag", "--charts").ok().out
    assert "image.tag: a  app@1.0.0/values.yaml:3 (default)" in shown


def test_only_check_and_diff_with_charts_need_helm(fleet, tmp_path):
    for name in ("kustomize", "git", "helm-inlay"):
        (tmp_path / name).symlink_to(shutil.which(name))
    fleet.commit({"apps/shop.yaml": release("replicas: 2")})
    for command in (["check"], ["diff", "--charts"]):
        fleet.run(*command, PATH=tmp_path).fails("helm is not on PATH", "install Helm", code=2)
    for command in (["diff"], ["explain", "--charts"], ["build", "apps"]):
        fleet.run(*command, PATH=tmp_path).ok()


@pytest.mark.parametrize("command", [["diff"], ["check"], ["explain"], ["build", "--flux"]])
def test_a_missing_kustomize_is_the_one_error(fleet, tmp_path, command):
    for name in ("helm", "git", "helm-inlay"):
        (tmp_path / name).symlink_to(shutil.which(name))
    fleet.commit({"apps/shop.yaml": release("replicas: 2")})
    result = fleet.run(*command, PATH=tmp_path)
    result.fails("kustomize is not on PATH", code=2 if command[0] in ("diff", "check") else 1)
    assert len(result.err.splitlines()) == 1


def test_a_key_stays_text_in_markdown_and_annotations(fleet):
    fleet.write({"apps/a,b.yaml": release('"`|%\\n::x": 1')})
    assert fleet.run("check", "-o", "github").out.splitlines() == [
        r"::error file=apps/a%2Cb.yaml,line=7,title=no-effect%3A `|%25\n%3A%3Ax::"
        r"apps/a,b.yaml:7: no-effect: `|%25\n::x: the chart does "
        "not read this key%0Aapps/shop in clusters/lab, with the chart app 1.0.0"
    ]
    assert r"| `` `\|%\n::x `` |" in fleet.run("check", "-o", "markdown").out


def test_a_terminal_gets_a_progress_line_and_nothing_is_left_behind(tmp_path):
    need("helm", "kustomize")
    commit(shutil.copytree(ROOT / "examples/check", tmp_path / "clone/examples/check").parents[1])
    (tmp_path / "tmp").mkdir()
    ours, theirs = pty.openpty()
    command = [Path(sys.executable).with_name("helm-inlay"), "check", "examples/check"]
    env = {**os.environ, "TMPDIR": str(tmp_path / "tmp")}
    done = subprocess.run(
        command, cwd=tmp_path / "clone", env=env, stdout=subprocess.PIPE, stderr=theirs
    )
    os.close(theirs)
    assert b"Checking 1/1 shop" in os.read(ours, 65536)
    os.close(ours)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, b"3 findings")
    assert list((tmp_path / "tmp").iterdir()) == []


@pytest.mark.parametrize(
    ("files", "options", "reason"),
    [
        ({"app/values.schema.json": '{"type": 3}'}, [], "is not valid JSON Schema"),
        ({"app/charts/sub.tgz": "text"}, [], "charts/sub.tgz: it is not a packaged chart"),
        ({"apps/shop.yaml": release("{}", "timeout: 1m")}, [], "with a kind"),
        ({}, ["--kube-version=new"], "write it like"),
    ],
)
def test_a_broken_chart_or_option_is_an_error_and_no_finding(fleet, files, options, reason):
    chart(fleet.folder / "app")
    fleet.write({"apps/shop.yaml": release("{}", by_path("app")), **files})
    assert fleet.run("check", *options).fails(reason, code=2).out.startswith("No findings; 1")


def test_a_packaged_chart_is_read_from_a_bucket(fleet, index, tmp_path):
    (tmp_path / "s3").mkdir()
    with servers.s3(tmp_path / "s3") as (endpoint, client):
        archive = (index.folder / "app-2.0.0.tgz").read_bytes()
        client.put_object(Bucket="values", Key="charts/app.tgz", Body=archive)
        spec = {"endpoint": endpoint, "bucketName": "values", "insecure": True, **INTERVAL}
        source = by_path("charts/app.tgz", ref("bucket", "Bucket"))
        fleet.write(
            {
                "sources/bucket.yaml": manifest(SOURCES, "Bucket", "bucket", spec=spec),
                "apps/shop.yaml": release("limits: {}", source),
            }
        )
        assert fleet.findings("--allow-reads", **servers.S3_ENV) == [
            "apps/shop.yaml:7 no-effect limits"
        ]
