"""Find the outside programs: on PATH, else from conda-forge, else say how to get them."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools"
CONDA_PACKAGES = {
    "actionlint": "actionlint",
    "age-keygen": "age",
    "etcd": "etcd",
    "flux": "flux",
    "helm": "kubernetes-helm",
    "helmfile": "helmfile",
    "jq": "jq",
    "kube-apiserver": "kubernetes-server",
    "kubectl": "kubernetes-client",
    "kustomize": "kustomize",
    "sops": "go-sops",
    "time": "time",
    "weed": "seaweedfs",
    "yq": "go-yq",
}
ELSEWHERE = {
    "docker-registry": "install Debian's docker-registry",
    "git": "install git",
    "kpt": "see https://kpt.dev/installation",
    "lsof": "install lsof",
    "openssl": "install openssl",
    "ps": "install procps",
}


def put_on_path():
    """The command under test comes first. Installed tools beat older copies on the machine."""
    folders = [Path(sys.executable).parent, TOOLS / "bin", os.environ["PATH"]]
    os.environ["PATH"] = os.pathsep.join(map(str, folders))


def install(names):
    with (ROOT / "pyproject.toml").open() as guard:
        fcntl.flock(guard, fcntl.LOCK_EX)  # test workers run side by side
        missing = [CONDA_PACKAGES[n] for n in names if n in CONDA_PACKAGES and not shutil.which(n)]
        if missing and shutil.which("micromamba"):
            verb = "install" if (TOOLS / "conda-meta").exists() else "create"
            channel = ["--override-channels", "-c", "conda-forge"]
            subprocess.run(
                ["micromamba", verb, "-qy", "-p", TOOLS, *channel, *missing], env=MACHINE
            )


def install_before_the_tests():
    """Our own code starts kustomize and helm, so no test may depend on another to install them.

    CI needs every program in the end, and gets them all at once.
    """
    install(CONDA_PACKAGES if os.environ.get("CI") == "true" else ["kustomize", "helm"])


def need(*names):
    install(names)  # which also waits while another worker is half way through installing
    for name in names:
        if not shutil.which(name):
            remedy = (
                ELSEWHERE.get(name) or "install it, or micromamba, with which the tests fetch it"
            )
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop(f"{name} is not on PATH: {remedy}")


# The tests replace HOME, but micromamba needs the real one for its settings.
MACHINE = dict(os.environ)
