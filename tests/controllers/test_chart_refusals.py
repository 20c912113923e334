"""The real controllers refuse the charts for which `check` reports a `flux` finding."""

from support.chart_servers import SOURCES, chart, chart_repository, package
from support.controllers import ready_condition
from support.harness import manifest, ref, run, write

NAMESPACE = "flux-system"


def test_source_controller_refuses_these_charts(controllers, tmp_path):
    app = chart(tmp_path / "app", files={"prod.yaml": "a: 1\n"})
    with chart_repository(tmp_path / "site", app) as served:
        urls = {"1.0.0": "app-1.0.0.tgz", "2.0.0": f"oci://{controllers.registry}/app:2.0.0"}
        entries = [
            {"apiVersion": "v2", "name": "app", "version": v, "urls": [url], "digest": "0" * 64}
            for v, url in urls.items()
        ]
        write(served.folder, {"index.yaml": {"apiVersion": "v1", "entries": {"app": entries}}})
        controllers.server.apply(served.helm_repository(namespace=NAMESPACE))
        controllers.reconcile("helmrepository", "charts")

        def message(name, **fields):
            spec = {"interval": "1h", "chart": "app", "sourceRef": ref("charts", "HelmRepository")}
            controllers.server.apply(
                manifest(SOURCES, "HelmChart", name, NAMESPACE, spec={**spec, **fields})
            )
            return ready_condition(controllers.reconcile("helmchart", name))["message"]

        assert "pulled 'app' chart" in message("stale-digest", version="1.0.0")
        assert "unsupported protocol scheme" in message("in-registry", version="2.0.0")
        no_values = message("no-values", version="1.0.0", valuesFiles=["prod.yaml"])
        assert "failed to locate values file" in no_values
        controllers.server.kubectl("delete", "helmrepository", "charts", "-n", NAMESPACE)


def test_helm_controller_refuses_these_artifacts(controllers, tmp_path):
    app = chart(tmp_path / "app")
    flat, tagged = controllers.artifact_source("flat"), controllers.artifact_source("tagged")
    controllers.push(app, flat)
    url = tagged["spec"]["url"]
    run("helm", "push", *package([app], tmp_path), url, "--plain-http").ok()
    run("flux", "tag", "artifact", f"{url}/app:1.0.0", "--tag=2").ok()
    tagged["spec"].update(url=f"{url}/app", ref={"tag": "2"})
    for source, wanted in ((flat, "outside the base directory"), (tagged, "does not match")):
        name = source["metadata"]["name"]
        spec = {"interval": "1h", "chartRef": ref(name, "OCIRepository")}
        controllers.server.apply(source)
        controllers.reconcile("ocirepository", name)
        controllers.server.apply(
            manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, NAMESPACE, spec=spec)
        )
        assert wanted in ready_condition(controllers.reconcile("helmrelease", name))["message"]
