"""`diff` shows no Secret that stands inside something else, such as a patch or a value."""

import json

import pytest

from support.chart_servers import chart
from support.fleets import adding, app, cluster_files, owner, release
from support.harness import commit, manifest, run, write
from support.programs import need

MARKER = "hunter2marker"
OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}


def hidden_diff(root, files_with, *arguments):
    """Change the marker, check that no format shows it, and return what the text format prints."""
    commit(root, files_with(f"{MARKER}1"))
    write(root, files_with(f"{MARKER}2"))
    env = {"HELM_INLAY_CACHE": root.parent / "cache"}
    for options in (("-o", "json"), ("-o", "markdown"), ()):
        done = run("helm-inlay", "diff", *arguments, *options, cwd=root, env=env)
        assert done.code in (1, 2)
        assert MARKER not in done.out + done.err
    return done.out + done.err


@pytest.fixture
def root(tmp_path):
    (tmp_path / "fleet").mkdir()
    return tmp_path / "fleet"


def test_a_patch_within_a_patch_is_hidden(root):
    def files(text):
        inner = json.dumps([{"op": "add", "path": "/stringData/pin", "value": text}])
        entry = {"target": {"name": "credentials"}, "patch": inner}
        patches = [
            adding("/spec/patches", [entry], "Kustomization"),
            adding("/spec/patches/0/patch", inner, "Kustomization"),
        ]
        return {**cluster_files(owner("web", patches=patches)), **app("web")}

    assert hidden_diff(root, files).count("(hidden) -> (hidden)") == 2


def test_a_failing_post_renderer_does_not_quote_its_patch_of_a_secret(root):
    need("helm", "kustomize")
    secret = json.dumps(manifest("v1", "Secret", "web", "apps"))
    chart(root / "charts/web", "web", files={"templates/secret.yaml": secret})

    def files(text):
        unclosed = f"- {{op: add, path: /stringData/pin, value: {text}"
        steps = [{"kustomize": {"patches": [{"target": {"kind": "Secret"}, "patch": unclosed}]}}]
        web = release("web", postRenderers=steps)
        web["spec"]["chart"] = {"spec": {"chart": "charts/web", "sourceRef": OWN}}
        return {**cluster_files(owner("web")), "apps/web/release.yaml": web}

    assert "the post-renderer fails" in hidden_diff(root, files, "--charts")


def test_a_secret_among_the_values_is_hidden(root):
    def files(text):
        secret = manifest("v1", "Secret", "extra", "apps", stringData={"pin": text})
        values = {"list": [secret], "map": secret, "text": json.dumps(secret)}
        values["url"] = f"postgres://user:{text}@db.example.com"
        return {**cluster_files(owner("web")), **app("web", values=json.dumps(values))}

    shown = hidden_diff(root, files)
    for path in ("list[0].stringData.pin", "map.stringData.pin", "text"):
        assert f"~ {path}: (hidden) -> (hidden)" in shown
    assert "~ url: " in shown and "(its login is hidden)" in shown
