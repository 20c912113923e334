"""`diff --charts` compares the objects that the real Helm renders from a chart in Git."""

import base64

import pytest

from support.chart_servers import chart
from support.fleets import operated
from support.harness import commit, manifest, run, write
from support.programs import need

OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
DEFAULTS = "replicas: 1\ncolor: red\nhost: none\nclaim: true\ntls: []\n"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
    app.kubernetes.io/version: {{ quote .Chart.AppVersion }}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
        - name: web
          image: example.com/web:{{ .Chart.AppVersion }}
          args: [{{ quote .Values.host }}]
"""
CLAIM = """\
{{ if .Values.claim }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data, annotations: {%s}}
{{ end }}
"""
CRD = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: webs.example.com}
spec:
  versions:
    - name: v1
      schema: {openAPIV3Schema: {properties: {%s}}}
"""
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n"


class Repository:
    """A repository whose cluster has one release, of the chart in `charts/web`."""

    def __init__(self, folder):
        self.folder, self.cache = folder / "fleet", folder / "cache"
        spec = {"interval": "1h", "path": "apps", "prune": True, "sourceRef": OWN}
        spec["postBuild"] = {"substituteFrom": [{"kind": "Secret", "name": "in-the-cluster"}]}
        sync = manifest(
            "kustomize.toolkit.fluxcd.io/v1", "Kustomization", "apps", "flux-system", spec=spec
        )
        write(self.folder, {"cluster/apps.yaml": sync})

    def chart(self, version="1.0.0", app="1.0", **files):
        files = {f"templates/{name}.yaml": text for name, text in files.items()}
        files = {"values.yaml": DEFAULTS, "templates/web.yaml": DEPLOYMENT, **files}
        chart(self.folder / "charts/web", "web", version=version, appVersion=app, files=files)
        return self

    def write(self, files):
        write(self.folder, files)
        return self

    def release(self, *values, more=""):
        """Its first value is on line 9."""
        text = (
            "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n"
            "metadata: {name: web, namespace: apps}\nspec:\n  interval: 1h\n"
            f"  chart: {{spec: {{chart: charts/web, sourceRef: {OWN}}}}}\n  {more}\n  values:\n"
        )
        return self.write({"apps/web.yaml": text + "".join(f"    {v}\n" for v in values)})

    def commit(self):
        commit(self.folder, {})
        return self

    def run(self, *arguments):
        env = {"HELM_INLAY_CACHE": self.cache}
        return run("helm-inlay", "diff", "--charts", *arguments, cwd=self.folder, env=env)

    def diff(self):
        result = self.run("-o", "json")
        assert result.code == 1, result.err
        return result.json


@pytest.fixture
def repository(tmp_path):
    need("helm", "kustomize")
    return Repository(tmp_path).chart().release("color: red")


def rendered(answer):
    return [one for one in answer["objects"] if "release" in one]


def causes(answer):
    return {f["path"]: f["cause"] for one in rendered(answer) for f in one["fields"]}


def hazards(answer):
    return [one["subject"] for one in answer["hazards"]]


def test_a_new_app_version_shows_with_its_image_and_without_the_version_labels(repository):
    answer = repository.commit().chart("2.0.0", "27.4").diff()
    image = "spec.template.spec.containers[name=web].image"
    assert causes(answer) == {image: "the new chart web 2.0.0"}
    (release,) = answer["releases"]
    assert release["images"] == [{"old": "example.com/web:1.0", "new": "example.com/web:27.4"}]
    assert release["appVersion"]["new"]["value"] == "27.4"
    for output in ("text", "markdown"):
        assert "example.com/web:27.4" in repository.run("-o", output).out


def test_each_change_has_its_own_cause_and_an_idle_edit_is_named(repository):
    repository.commit().chart("2.0.0", "2.0").release("color: blue", "replicas: 3", "host: a")
    answer = repository.diff()
    assert causes(answer) == {
        "spec.replicas": "replicas (apps/web.yaml:10)",
        "spec.template.spec.containers[name=web].args[0]": "host (apps/web.yaml:11)",
        "spec.template.spec.containers[name=web].image": "the new chart web 2.0.0",
    }
    assert answer["releases"][0]["idle"] == [{"path": "color", "source": "apps/web.yaml:9"}]


def test_an_edit_that_changes_no_object_is_said_to(repository):
    repository.commit().release("color: red", "replicas: 1")
    assert "changes nothing that the cluster gets" in repository.run().out


def test_two_edits_that_each_do_the_others_work_are_not_idle(repository):
    both = SETTINGS + "  a: '{{ or .Values.a .Values.b }}'\n"
    answer = repository.chart(a=both).commit().release("color: red", "a: x", "b: x").diff()
    assert causes(answer) == {"data.a": "a (apps/web.yaml:10), b (apps/web.yaml:11)"}
    assert answer["releases"][0]["idle"] == []


def test_common_metadata_is_a_cause(repository):
    repository.commit().release("color: red", more="commonMetadata: {labels: {team: a}}")
    assert causes(repository.diff()) == {
        "metadata.labels.team": "spec.commonMetadata (apps/web.yaml:7)"
    }


def test_what_is_random_is_left_out_but_not_the_lines_around_it(repository):
    text = SETTINGS + "  at: {{ now | unixEpoch | quote }}\n"
    text += "  file: |\n    key={{ randAlpha 20 }}\n    color={{ .Values.color }}\n"
    job = "apiVersion: batch/v1\nkind: Job\nmetadata: {name: job-{{ randAlpha 9 | lower }}}\n"
    answer = repository.chart(a=text, b=job).commit().release("color: blue").diff()
    ((field,),) = (one["fields"] for one in rendered(answer))
    assert (field["path"], field["new"]["value"]) == ("data.file", "(random)\ncolor=blue\n")


def test_a_stand_in_causes_no_change(repository):
    repository.release("host: a", "replicas: ${COUNT}").commit()
    repository.chart("2.0.0").release("host: ${HOST}", "replicas: ${COUNT}")
    repository.write({"charts/web/values.yaml": DEFAULTS.replace("replicas: 1", "replicas: 2")})
    answer = repository.diff()
    assert (rendered(answer), answer["releases"][0]["idle"]) == ([], [])
    assert any("what host does" in line for line in answer["coverage"]["unseen"])


def test_a_list_that_becomes_a_switch_is_a_finding(repository):
    old, new = "  a: '{{ toJson .Values.tls }}'", "  a: '{{ if .Values.tls }}fixed{{ end }}'"
    repository.chart(a=SETTINGS + old).release("tls: [{secretName: ours}]").commit()
    switch = {"charts/web/values.yaml": DEFAULTS.replace("[]", "false")}
    (finding,) = (
        repository.chart("2.0.0", a=SETTINGS + new).write(switch).diff()["releases"][0]["findings"]
    )
    assert (finding["kind"], finding["path"], finding["source"]) == (
        "type",
        "tls",
        "apps/web.yaml:9",
    )
    # A default of another type alone says nothing, if the chart still takes our list.
    answer = repository.chart("2.0.0", a=SETTINGS + old).write(switch).diff()
    assert answer["releases"][0]["findings"] == []


def test_a_new_selector_is_a_hazard(repository):
    repository.commit().chart("2.0.0", web=DEPLOYMENT.replace("app: web", "app: shop"))
    (hazard,) = repository.diff()["hazards"]
    assert "Deployment" in hazard["subject"] and "spec.selector" in hazard["message"]


@pytest.mark.parametrize("mark", ["", "helm.sh/resource-policy: keep"])
def test_a_claim_that_is_no_longer_rendered_is_a_hazard_unless_it_is_kept(repository, mark):
    answer = repository.chart(a=CLAIM % mark).commit().release("color: red", "claim: false").diff()
    (claim,) = rendered(answer)
    assert (claim["change"], claim["cause"]) == ("removed", "claim (apps/web.yaml:10)")
    assert hazards(answer) == ([] if mark else ["PersistentVolumeClaim data"])


def test_a_crd_is_summed_up(repository):
    repository.write({"charts/web/crds/a.yaml": CRD % "a: {type: string}"}).commit()
    repository.chart("2.0.0").write({"charts/web/crds/a.yaml": CRD % "a: {type: object}, b: {}"})
    ((field,),) = (one["fields"] for one in rendered(repository.diff()))
    assert field["new"]["value"] == "2 entries (1 added, 1 changed)"


@pytest.mark.parametrize(
    ("upgrade", "flux", "expected"),
    [
        ("", "", "(webs.example.com) arrives only if the release uses server-side apply"),
        ("crds: Create", "2.8.x", "(webs.example.com) arrives only if"),
        ("", "2.7.x", "(webs.example.com) does not arrive, unless"),
        ("serverSideApply: disabled", "", "(webs.example.com) does not arrive, unless"),
        ("serverSideApply: enabled", "", ""),
        ("crds: CreateReplace", "", ""),
        ("crds: Skip, serverSideApply: enabled", "", "(shops.example.com and 1 more) does not"),
    ],
)
def test_the_hazard_names_the_crds_that_may_not_arrive(repository, upgrade, flux, expected):
    """controllers/test_crd_policies.py asks the real helm-controller the same."""
    if flux:
        instance = operated("FluxInstance", "flux", distribution={"version": flux})
        repository.write({"cluster/flux.yaml": instance})
    repository.release("color: red", more=f"upgrade: {{{upgrade}}}")
    repository.write({"charts/web/crds/a.yaml": CRD % "a: {}"}).commit().chart("2.0.0")
    added = CRD.replace("webs", "shops") % ""
    repository.write({"charts/web/crds/a.yaml": CRD % "b: {}", "charts/web/crds/b.yaml": added})
    answer = repository.diff()
    assert [expected in one["message"] for one in answer["hazards"]] == [True] * bool(expected)
    assert len(rendered(answer)) == (0 if "Skip" in upgrade else 2)


def test_a_new_crd_alone_is_no_hazard(repository):
    repository.commit().chart("2.0.0").write({"charts/web/crds/a.yaml": CRD % ""})
    assert hazards(repository.diff()) == []


@pytest.mark.parametrize("source", ["flux-system", "named"])
def test_a_chart_that_changes_is_seen_from_a_directory_that_no_cluster_reaches(repository, source):
    file = repository.folder / "apps/web.yaml"
    text = file.read_text().replace("'name': 'flux-system'", f"'name': '{source}'")
    repository.write({"alone/web.yaml": text}).commit()

    def inlay(*command):
        arguments = "alone", "--against", "HEAD", "--source", "named", "-o", "json"
        env = {"HELM_INLAY_CACHE": repository.cache}
        return run("helm-inlay", *command, *arguments, cwd=repository.folder, env=env)

    assert inlay("diff").code == 0
    repository.chart(a="{{ fail `no` }}")
    for result in (inlay("diff"), inlay("diff", "--charts")):
        assert result.code == 1, result.err
        assert [one["kind"] for one in result.json["hazards"]] == ["chart-not-bumped"]
    assert [one["kind"] for one in inlay("check").json["findings"]] == ["render"]


def test_a_render_that_fails_is_named_and_is_not_taken_for_no_objects(repository):
    repository.chart(a='{{ if eq .Values.color "blue" }}{{ fail "no blue" }}{{ end }}').commit()
    answer = repository.release("color: blue").diff()
    assert (rendered(answer), answer["releases"][0]["idle"]) == ([], [])
    assert any("no blue" in line for line in answer["coverage"]["unseen"])


@pytest.mark.parametrize("output", ["text", "markdown", "json"])
def test_the_content_of_a_charts_secret_is_in_no_output(repository, output):
    def secret(name, text):
        return (
            f"apiVersion: v1\nkind: Secret\nmetadata: {{name: {name}}}\nimmutable: true\n"
            f"data: {{coded: {{{{ b64enc {text!r} }}}} }}\n".replace("'", '"')
            + f'stringData: {{plain: {text}, image: {text}, file: "a\\n{text}"}}\n'
        )

    def hook(text):
        return (
            "apiVersion: v1\nkind: List\n"
            "metadata: {name: list, annotations: {helm.sh/hook: pre-upgrade}}\n"
            f"items: [{{apiVersion: v1, kind: Secret, metadata: {{name: i}}, data: {{a: {text}}}}}]"
        )

    old, new = "MARKERold", "MARKERnew"
    repository.chart(a=secret("changed", old), b=secret("removed", old), c=hook(old)).commit()
    repository.chart("2.0.0", a=secret("changed", new), b=secret("added", new), c=hook(new))
    result = repository.run("-o", output)
    assert result.code == 1 and "stringData.plain" in result.out
    for marker in ("MARKER", base64.b64encode(b"MARKER").decode()):
        assert marker not in result.out + result.err


def test_an_added_release_brings_all_its_objects(repository):
    repository.commit()
    text = (repository.folder / "apps/web.yaml").read_text()
    answer = repository.write({"apps/b.yaml": text.replace("name: web,", "name: b,")}).diff()
    assert [(one["release"], one["change"]) for one in rendered(answer)] == [("apps/b", "added")]


def test_a_release_that_is_installed_anew_loses_its_claim(repository):
    repository.chart(a=CLAIM % "").commit().release("color: red", more="storageNamespace: other")
    assert "PersistentVolumeClaim data" in hazards(repository.diff())


def test_objects_that_come_in_another_order_each_time_are_still_compared(repository):
    one = SETTINGS.replace("settings", "{{ . }}") + "  color: {{ . }}-{{ $.Values.color }}\n---\n"
    text = '{{ range splitList "" (shuffle "abcdefgh") }}\n' + one + "{{ end }}\n"
    answer = repository.chart(a=text).commit().release("color: blue").diff()
    values = [field["new"]["value"] for each in rendered(answer) for field in each["fields"]]
    assert sorted(values) == [f"{name}-blue" for name in "abcdefgh"]
