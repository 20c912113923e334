"""`render` gives the manifest that helm-controller stores for a release."""

import base64
import gzip
import json

from support.controllers import ready_condition
from support.fleets import git_source
from support.harness import parse
from support.post_rendered import SPECS, by_name, helm_inlay, shop_release, shop_repository

NO_WAIT = {action: {"disableWait": True} for action in ("install", "uninstall")}


def test_render_gives_the_stored_manifest_and_fails_where_flux_does(controllers):
    releases = [shop_release(name, **NO_WAIT, **spec) for name, spec in SPECS.items()]
    refused = shop_release("twice", values={"labels": {"app": "b"}})
    folder, url = controllers.repository()
    shop_repository(folder, *releases, refused)
    controllers.server.apply(git_source("flux-system", url), *releases, refused)

    def ready(name):
        return ready_condition(controllers.get("helmrelease", name, "apps"))

    for name in SPECS:
        controllers.wait_for(lambda name=name: ready(name).get("status") == "True", name)
        secret = controllers.get("secret", f"sh.helm.release.v1.{name}.v1", "apps")
        packed = base64.b64decode(base64.b64decode(secret["data"]["release"]))
        stored = json.loads(gzip.decompress(packed))
        crd, *ours, _hook = parse(
            helm_inlay(folder, "render", "apps", name, "--plain-secrets").ok().out
        )
        assert by_name(ours) == by_name(parse(stored["manifest"]))
        assert controllers.get("crd", crd["metadata"]["name"])
    controllers.wait_for(lambda: "already defined" in ready("twice").get("message", ""), "twice")
    assert "has the key app twice" in helm_inlay(folder, "render", "apps", "twice").err
