"""Fixtures with which kustomize and kpt call the stand-in for `docker`."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

from support.harness import run, write
from support.programs import ROOT


def runs_as_nobody(command):
    drop = {"user": 65534, "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
    try:
        return subprocess.run(command, capture_output=True, cwd="/", env={}, **drop).returncode == 0
    except OSError:
        return False


@pytest.fixture(scope="session")
def entrypoint():
    """The command, where `nobody` can run it: this Python may be in a private home."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        python, home = Path(sys.executable).resolve(), ""
        if not runs_as_nobody([python, "-c", "import json"]):
            unused = shutil.ignore_patterns("site-packages", "test", "*.a")
            shutil.copytree(
                sysconfig.get_path("stdlib"),
                folder / "lib" / Path(sysconfig.get_path("stdlib")).name,
                ignore=unused,
            )
            # A Python from conda-forge also brings its own OpenSSL and zlib.
            for library in Path(sys.base_prefix, "lib").glob("lib*.so*"):
                shutil.copy(library, folder / "lib", follow_symlinks=False)
            python, home = (
                shutil.copy(python, folder),
                f"PYTHONHOME={folder} LD_LIBRARY_PATH={folder}/lib",
            )
        shutil.copytree(ROOT / "fn", folder / "code")
        for package in ("yaml", "jsonpointer", "jsonpointer.py"):
            if (installed := Path(sysconfig.get_path("purelib"), package)).exists():
                (shutil.copytree if installed.is_dir() else shutil.copy)(
                    installed, folder / "code" / package
                )
        paths = f"{folder}/code:{sysconfig.get_path('purelib')}"
        script = folder / "helm-inlay"
        script.write_text(f"#!/bin/sh\n{home} PYTHONPATH={paths} exec {python} -P -m helm_inlay\n")
        script.chmod(0o755)
        run("chmod", "-R", "a+rX", folder).ok()
        yield script


@pytest.fixture
def docker(entrypoint, tmp_path_factory):
    """The environment in which `docker` is the stand-in."""
    folder = tmp_path_factory.mktemp("docker")
    stand_in = (Path(__file__).parent / "docker.py").read_text()
    write(folder, {"docker": f"#!{sys.executable}\n{stand_in}"}).joinpath("docker").chmod(0o755)
    return {
        "PATH": f"{folder}:{os.environ['PATH']}",
        "DOCKER_CALLS": folder / "calls",
        "DOCKER_ENTRYPOINT": entrypoint,
    }
