import os
import shutil
import tempfile

import pytest

from support import programs, servers
from support.fixtures import network
from support.harness import helm_values, kustomize, release, resource_list, run, write

pytest_plugins = ["support.containers", "support.controllers", "support.flux_sources"]

_PERSONAL = ("HELM_INLAY_", "KUBE", "KUSTOMIZE_", "AWS_", "DOCKER_", "XDG_", "GIT_", "NO_COLOR")


def pytest_configure(config):
    """No test may see the machine's kubeconfig, credentials, plugins or caches."""
    programs.put_on_path()
    programs.install_before_the_tests()
    for name in [name for name in os.environ if name.startswith(_PERSONAL)]:
        del os.environ[name]
    home = tempfile.mkdtemp(prefix="helm-inlay-home-")
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    os.environ.update(HOME=home, KUBECONFIG=f"{home}/none", AWS_EC2_METADATA_DISABLED="true")


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with servers.api_server(tmp_path_factory.mktemp("cluster")) as server:
        server.define_kind("network.example.com", "NetworkProvider", "networkproviders")
        server.apply(network("main", networkID="net-0042"))
        yield server


@pytest.fixture
def inlay(tmp_path):
    """Run the function on a ResourceList. Keywords other than these are the HelmValues spec."""

    def call(items=None, *, files=None, env=None, config=None, **spec):
        write(tmp_path, {"kustomization.yaml": "", **(files or {})})
        text = resource_list([release()] if items is None else items, config or helm_values(**spec))
        return run("helm-inlay", stdin=text, cwd=tmp_path, env=env)

    return call


@pytest.fixture
def build(tmp_path):
    """Run the function under the real kustomize."""

    def call(items=None, *, files=None, env=None, kustomization=None, **spec):
        listing = {
            "resources": ["resources.yaml"],
            "transformers": ["inlay.yaml"],
            **(kustomization or {}),
        }
        resources = [release()] if items is None else items
        own = {
            "kustomization.yaml": listing,
            "resources.yaml": resources,
            "inlay.yaml": helm_values(**spec),
        }
        return kustomize(write(tmp_path, {**own, **(files or {})}), env=env)

    return call


# These files start no server, and together take under a minute.
_QUICK = (
    *("model/", "krm/", "yamlio/", "expr/test_expressions", "engine/test_vectors"),
    *("engine/test_split", "engine/test_planner", "engine/test_layers", "fleet/test_envsubst"),
    *("cli/test_explain", "kustomize/test_batches", "views/test_fleet_failures", "kpt/test_kpt.py"),
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if (
            item.nodeid.removeprefix("tests/").startswith(_QUICK)
            and "cluster" not in item.fixturenames
        ):
            item.add_marker(pytest.mark.quick)
