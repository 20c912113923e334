"""The analysis ends when a chart's file hands itself to `tpl` with ever larger contexts."""

import json

from support.chart_servers import chart
from support.harness import manifest, run, write
from support.programs import need

TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: a}
data:
  replicas: "{{ .Values.replicas }}"
  tree: {{ tpl (.Files.Get "tree.txt") . | quote }}
"""
TREE = """\
{{ if .deeper }}
{{ tpl (.Files.Get "tree.txt") (dict "Files" .Files "left" .) }}
{{ tpl (.Files.Get "tree.txt") (dict "Files" .Files "right" .) }}
{{ end }}
"""


def test_renders_judge_a_chart_whose_tpl_calls_never_end(tmp_path, monkeypatch):
    need("helm", "kustomize", "git")
    monkeypatch.setenv("HELM_INLAY_CACHE", str(tmp_path / "cache"))
    root = tmp_path / "repo"
    files = {"values.yaml": "replicas: 1", "templates/a.yaml": TEMPLATE, "tree.txt": TREE}
    chart(root / "chart", files=files)
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    spec = {
        "interval": "1h",
        "chart": {"spec": {"chart": "chart", "sourceRef": source}},
        "values": {"replcas": 3, "other": 1},
    }
    release = manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "app", "apps", spec=spec)
    write(root, {"app/kustomization.yaml": "resources: [r.yaml]", "app/r.yaml": release})
    run("git", "init", "-q", root).ok()

    report = json.loads(run("helm-inlay", "check", root / "app", "-o", "json").out)

    assert [(f["kind"], f["path"]) for f in report["findings"]] == [("no-effect", "replcas")]
    assert any("too complex to follow" in note for note in report["coverage"]["unseen"])
