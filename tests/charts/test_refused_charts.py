"""A chart that Flux would refuse is a `flux` finding, and its near neighbours are none."""

import shutil

import pytest

from support.chart_servers import SOURCES, chart, chart_registry, chart_repository, site
from support.harness import commit, manifest, ref, run, write

OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
FILES = {"values.yaml": "a: 1\nb: 1\n", "prod.yaml": "a: 2\nb: 2\n---\na: 3\n"}


@pytest.fixture
def app(tmp_path):
    return chart(tmp_path / "fleet/charts/app", files=FILES)


@pytest.fixture
def inlay(tmp_path):
    """Run a command on one release with these fields, and on these other objects."""

    def command(fields, objects, *arguments):
        release = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", spec=fields)
        for each in (release, *objects):
            if each["kind"] != "ArtifactGenerator":
                each["spec"].setdefault("interval", "1h")
        commit(tmp_path / "fleet", {"apps/all.yaml": [release, *objects]})
        env = {"HELM_INLAY_CACHE": tmp_path / "cache"}
        return run("helm-inlay", *arguments, "-o", "json", cwd=tmp_path / "fleet", env=env)

    return command


@pytest.fixture
def refusal(inlay):
    def message(fields, *objects):
        result = inlay(fields, objects, "check", "apps")
        assert result.code < 2, result.out + result.err
        found = result.json["findings"]
        assert all(f["kind"] == "flux" and f["source"].startswith("apps/all.yaml:") for f in found)
        return "".join(each["message"] for each in found)

    return message


@pytest.fixture
def defaults(inlay):
    def values(fields, *objects):
        (found,) = inlay(fields, objects, "explain", "apps", "--charts").ok().json["releases"]
        return [row["value"] for row in found["values"]]

    return values


def named(name, source, **spec):
    return {"chart": {"spec": {"chart": name, "sourceRef": source, **spec}}}


def generator(sources, copies):
    spec = {"sources": sources, "artifacts": [{"name": "made", "copy": copies}]}
    made = manifest("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "all", spec=spec)
    return {"chartRef": ref("made", "ExternalArtifact")}, made


def test_an_artifact_needs_the_charts_directory_and_version(app, refusal, tmp_path):
    with chart_registry(tmp_path / "registry", app) as registry:

        def at(tag, **spec):
            source = registry.oci_repository("app", ref={"tag": tag}, **spec)
            return refusal({"chartRef": ref("chart", "OCIRepository")}, source)

        url = f"{registry.url}/app"
        tags = ["--tag=2", "--tag=v1.0", "--tag=stable"]
        run("flux", "tag", "artifact", f"{url}:1.0.0", *tags).ok()
        assert at("v1.0") == at("stable") == ""
        assert "refuses the tag 2, as the chart's version is 1.0.0" in at("2")
        origin = ["--source=test", "--revision=main@sha1:0"]
        run("flux", "push", "artifact", f"{url}:flat", "--path", app, *origin).ok()
        assert "Chart.yaml at its top" in at("flat")
        assert "Chart.yaml at its top" in at("flat", layerSelector={"operation": "copy"})


@pytest.mark.parametrize("members", [["."], ["Chart.yaml", "values.yaml"]])
def test_a_flat_archive_is_refused_if_helm_refuses_it(members, app, refusal, tmp_path):
    entry = {"version": "1.0.0", "urls": ["app.tgz"]}
    folder = write(tmp_path / "site", {"index.yaml": {"entries": {"app": [entry]}}})
    run("tar", "czf", folder / "app.tgz", *members, cwd=app).ok()
    with site(folder) as served:
        found = refusal(named("app", ref("charts", "HelmRepository")), served.helm_repository())
    assert bool(found) == bool(run("helm", "template", folder / "app.tgz").code)


def test_an_index_cannot_point_into_a_registry(app, refusal, tmp_path):
    with site(tmp_path / "site") as served:
        url = served.url.replace("http", "oci")
        entry = {"version": "1.0.0", "urls": [f"{url}/app:1.0.0"]}
        write(served.folder, {"index.yaml": {"entries": {"app": [entry]}}})
        fields, source = named("app", ref("charts", "HelmRepository")), served.helm_repository()
        assert "at an oci:// address" in refusal(fields, source)
        source["spec"]["url"] = url
        assert "with `type: oci`" in refusal(fields, source)


def test_values_files_give_their_first_document_and_need_a_values_yaml(app, refusal, defaults):
    fields = named("charts/app", OWN, valuesFiles=["charts/app/prod.yaml"])
    assert defaults(fields) == [2, 2]
    assert "no values file x.yaml" in refusal(named("charts/app", OWN, valuesFiles=["x.yaml"]))
    (app / "values.yaml").unlink()
    assert "without a values.yaml" in refusal(fields)


def test_a_generator_must_keep_the_charts_directory(app, refusal):
    def copied(to):
        copy = {"from": "@own/charts/app/**", "to": to}
        return refusal(*generator([{"alias": "own", **OWN}], [copy]))

    assert copied("@artifact/app/") == ""
    assert "Chart.yaml at its top" in copied("@artifact/")


def test_a_generator_may_copy_from_a_helm_chart(app, defaults, tmp_path):
    write(tmp_path / "fleet", {"more.yaml": "b: 4\n"})
    sources = [{"alias": "own", **OWN}, {"alias": "chart", **ref("base", "HelmChart")}]
    copies = [
        {"from": "@chart/", "to": "@artifact/"},
        {"from": "@own/more.yaml", "to": "@artifact/app/values.yaml", "strategy": "Merge"},
    ]
    with chart_repository(tmp_path / "site", app) as served:
        shutil.rmtree(app)
        for files, wanted in (([], [1, 4]), (["prod.yaml"], [2, 4])):
            spec = named("app", ref("charts", "HelmRepository"), valuesFiles=files)["chart"]["spec"]
            base = manifest(SOURCES, "HelmChart", "base", spec=spec)
            found = defaults(*generator(sources, copies), base, served.helm_repository())
            assert sorted(found) == wanted
