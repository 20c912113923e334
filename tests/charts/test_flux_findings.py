"""`check` finds what Flux itself would refuse, and is silent where it cannot be sure."""

import pytest

from support.harness import commit, config_map, manifest, ref, run, to_yaml, write
from support.programs import need

OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
TEMPLATE = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {a: '{{ .Values.a }}'}\n"
GATE = "--feature-gates=StrictPostBuildSubstitutions="
FUNCTION = {"config.kubernetes.io/function": "exec: {path: helm-inlay}"}
SET = {"substitute": {"DOMAIN": "example.com"}}


def kustomization(name, path=None, **spec):
    spec = {"interval": "1h", "path": path or name, "prune": True, "sourceRef": OWN, **spec}
    group = "kustomize.toolkit.fluxcd.io/v1"
    return manifest(group, "Kustomization", name, "flux-system", spec=spec)


def release(name="shop", namespace="apps", source=OWN, path="chart", **spec):
    spec = {"interval": "1h", "chart": {"spec": {"chart": path, "sourceRef": source}}, **spec}
    found = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, namespace, spec=spec)
    if not namespace:
        found["metadata"].pop("namespace", None)
    return found


def git_repository(name):
    spec = {"interval": "1h", "url": f"https://git.example.com/{name}"}
    return manifest("source.toolkit.fluxcd.io/v1", "GitRepository", name, "flux-system", spec=spec)


def flux(version, *arguments):
    container = {"name": "manager", "image": f"x/kustomize-controller:v{version}"}
    labels = {"app": "flux"}
    pod = {"containers": [{**container, "args": list(arguments)}]}
    spec = {
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    one = manifest("apps/v1", "Deployment", "kustomize-controller", "flux-system", spec=spec)
    return {"cluster/flux.yaml": one}


def apps(*others, **spec):
    return {"cluster/apps.yaml": [kustomization("apps", **spec), *others]}


class Fleet:
    """A repository with one cluster, which applies `apps`."""

    def __init__(self, folder):
        self.folder, self.cache = folder / "fleet", folder / "cache"
        sync = [git_repository("flux-system"), kustomization("flux-system", "cluster")]
        files = {
            "cluster/sync.yaml": sync,
            "chart/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
            "chart/values.yaml": "a: x\n",
            "chart/templates/a.yaml": TEMPLATE,
            "apps/shop.yaml": release(),
        }
        commit(self.folder, {**files, **apps(), **flux("1.9.0")})

    def run(self, files, *arguments, **env):
        write(self.folder, files)
        env = {"HELM_INLAY_CACHE": self.cache, **env}
        return run("helm-inlay", *arguments, cwd=self.folder, env=env)

    def findings(self, files, *arguments):
        """Return the text of each `flux` finding's line, and its message."""
        result = self.run(files, "check", "--offline", "-o", "json", *arguments)
        assert result.code < 2, result.err
        found = []
        for each in (one for one in result.json["findings"] if one["kind"] == "flux"):
            file, line = each["source"].split(":")
            text = (self.folder / file).read_text().splitlines()[int(line) - 1]
            found.append((text.strip(), each["message"]))
        return found


@pytest.fixture
def fleet(tmp_path):
    need("helm", "kustomize", "flux")
    return Fleet(tmp_path)


@pytest.mark.parametrize("text", ["${DOMIAN}", "${A:=${B}}", "${A:=}", "$${A} ${DOMAIN}"])
def test_an_unset_variable_is_found_where_flux_refuses_it(fleet, text):
    found = fleet.findings({**apps(postBuild=SET), "apps/shop.yaml": release(values={"a": text})})
    by_flux = run(
        *("flux", "build", "kustomization", "apps", "--path=apps", "--dry-run"),
        *("--kustomization-file=cluster/apps.yaml", "--strict-substitute"),
        cwd=fleet.folder,
    )
    assert [text in line for line, _ in found] == [True] * bool(by_flux.code)


@pytest.mark.parametrize(
    ("files", "count"),
    [
        (flux("1.8.0"), 0),
        (flux("1.8.0", GATE + "true"), 1),
        (flux("1.9.0", GATE + "false"), 0),
        ({"cluster/flux.yaml": config_map("other", {})}, 1),
        (apps(postBuild={**SET, "substituteFrom": [ref("outside", "Secret")]}), 0),
        (apps(), 0),
    ],
)
def test_strictness_depends_on_the_cluster(fleet, files, count):
    shop = {"apps/shop.yaml": release(values={"a": "${DOMIAN}"})}
    assert len(fleet.findings({**apps(postBuild=SET), **shop, **files})) == count


def test_only_newer_flux_needs_the_variable_of_an_operator(fleet):
    assert fleet.findings({**apps(postBuild=SET), "apps/shop.yaml": release(values={"a": "${A^}"})})
    assert not fleet.findings(flux("1.8.0", GATE + "true"))


def test_an_unset_variable_has_its_line_in_a_values_file_or_a_text(fleet):
    files = {
        **apps(postBuild=SET),
        "apps/inlay.yaml": {
            "apiVersion": "helm-inlay.dev/v1",
            "kind": "HelmValues",
            "metadata": {"name": "shop", "annotations": FUNCTION},
            "spec": {"layers": [{"file": "values.yaml"}]},
        },
        "apps/values.yaml": "# Ours.\na: ${DOMIAN}\n",
        "apps/run.sh": "set -e\necho ${HOME}\n",
        "apps/kustomization.yaml": "resources: [shop.yaml]\ntransformers: [inlay.yaml]\n"
        "configMapGenerator: [{name: run, namespace: apps, files: [run.sh]}]\n",
    }
    assert [line for line, _ in fleet.findings(files)] == ["echo ${HOME}", "a: ${DOMIAN}"]


def test_against_finds_what_an_upgrade_of_flux_breaks_and_nothing_old(fleet):
    shop = {"apps/shop.yaml": release(values={"a": "${DOMIAN}"})}
    commit(fleet.folder, {**apps(postBuild=SET), **shop, **flux("1.8.0")})
    ((_, message),) = fleet.findings(flux("1.9.0"), "--against", "HEAD")
    assert "did you mean 'DOMAIN'" in message
    commit(fleet.folder, {})
    moved = {"apps/shop.yaml": "# Moved.\n" + to_yaml(shop["apps/shop.yaml"])}
    assert fleet.findings(moved, "--against", "HEAD") == []


def test_a_bad_name_is_found_where_it_is_set(fleet):
    post_build = {"substitute": {"a-b": "x"}, "substituteFrom": [ref("vars")]}
    holder = manifest("v1", "ConfigMap", "vars", "flux-system", data={"A": "x", "c.d": "x"})
    found = fleet.findings(apps(holder, postBuild=post_build))
    assert [line for line, _ in found] == ['a-b: "x"', 'c.d: "x"']


def test_a_variable_that_a_parent_turns_into_a_number(fleet):
    files = {
        "cluster/apps.yaml": kustomization("tenants", postBuild={"substitute": {"ID": "12"}}),
        "tenants/apps.yaml": kustomization("apps", postBuild={"substitute": {"ID": "${ID}"}}),
    }
    ((line, message),) = fleet.findings(files)
    assert "${ID}" in line and "no string" in message
    assert "no string" in fleet.run({}, "explain", ".", "shop").err


def test_a_release_needs_a_namespace(fleet):
    assert fleet.findings({"apps/shop.yaml": release(namespace="")})[0][0] == "metadata:"
    assert fleet.findings(apps(targetNamespace="apps")) == []


def test_references_that_lead_nowhere(fleet):
    source = {"kind": "HelmRepository", "name": "gone"}
    files = {
        **apps(dependsOn=[{"name": "flux-system"}, {"name": "infra"}]),
        "apps/shop.yaml": release(dependsOn=[{"name": "db"}]),
        "apps/web.yaml": release("web", "web", source, "web"),
    }
    assert [line for line, _ in fleet.findings(files)] == [
        "- name: db",
        "sourceRef:",
        "- name: infra",
    ]


BUNDLE = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: db}\n"
ELSEWHERE = kustomization("more", sourceRef={"kind": "GitRepository", "name": "other"})


@pytest.mark.parametrize(
    "files",
    [
        apps(ELSEWHERE, git_repository("other")),
        {"chart/templates/db.yaml": BUNDLE},
        {"apps/policy.yaml": config_map("policy", {"template": BUNDLE})},
        {"cluster/sync.yaml": kustomization("flux-system", "cluster")},
        {"apps/shop.yaml": release(dependsOn=[{"name": "db"}], suspend=True)},
        {
            **apps(postBuild={"substituteFrom": [ref("outside", "Secret")]}),
            "apps/db.yaml": release("${NAME}"),
        },
    ],
)
def test_an_unseen_part_may_make_a_dependency(fleet, files):
    assert fleet.findings({"apps/shop.yaml": release(dependsOn=[{"name": "db"}]), **files}) == []


def test_against_finds_the_removal_of_what_another_path_depends_on(fleet):
    files = {
        **apps(kustomization("db")),
        "db/db.yaml": release("db"),
        "apps/shop.yaml": release(dependsOn=[{"name": "db"}]),
    }
    commit(fleet.folder, files)
    assert fleet.findings(apps(), "--against", "HEAD")[0][0] == "- name: db"


def test_a_circle(fleet):
    db = release("db", dependsOn=[{"name": "shop"}])
    found = fleet.findings({"apps/shop.yaml": [release(dependsOn=[{"name": "db"}]), db]})
    assert [message.rpartition(": ")[2] for _, message in found] == [
        "shop -> db -> shop",
        "db -> shop -> db",
    ]
    loose = release(dependsOn=[{"name": "db", "readyExpr": "true"}])
    assert fleet.findings({"apps/shop.yaml": [loose, db]}) == []


def test_values_from_is_reported_only_if_the_path_has_its_twin(fleet):
    files = {
        "apps/shop.yaml": release(valuesFrom=[ref("values"), ref("by-hand", "Secret")]),
        "apps/values.yaml": "a: y\n",
        "apps/kustomization.yaml": "resources: [shop.yaml]\n"
        "configMapGenerator: [{name: values, namespace: apps, files: [values.yaml]}]\n",
    }
    ((_, message),) = fleet.findings(files)
    assert "apps/values-HASH" in message
    maker = manifest("trust.cert-manager.io/v1alpha1", "Bundle", "values", "apps")
    assert fleet.findings({"cluster/maker.yaml": maker}) == []


def test_against_fetches_no_chart_of_a_release_that_stays_the_same(fleet):
    private = release("private", source={**OWN, "name": "other"})
    commit(fleet.folder, {"apps/private.yaml": [private, git_repository("other")]})
    changed = {"apps/shop.yaml": release(values={"a": "y"})}
    assert fleet.run(changed, "check", "--offline", "--against", "HEAD").code == 0


def test_github_has_paths_from_the_top_of_the_work_tree(fleet):
    (fleet.folder / "sub").mkdir()
    for name in ("apps", "chart", "cluster"):
        (fleet.folder / name).rename(fleet.folder / "sub" / name)
    files = {"sub/apps/shop.yaml": release(namespace="")}
    out = fleet.run(files, "check", "sub", "-o", "github", HELM_INLAY_ROOT=fleet.folder / "sub").out
    assert out.startswith("::error file=sub/apps/shop.yaml,line=3,")
    assert "::sub/apps/shop.yaml:3: flux: metadata: the release has no namespace" in out
