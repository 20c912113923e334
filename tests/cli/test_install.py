"""The package works when it is installed away from the checkout."""

import shutil
import subprocess
import sys

import pytest

from support.harness import commit, kustomize, run
from support.programs import MACHINE, ROOT


def with_package_index(*command):
    """pip needs this machine's own settings."""
    done = subprocess.run(
        [str(word) for word in command], env=MACHINE, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def source(tmp_path):
    source = tmp_path / "source"
    for name in ("fn", ".ci", "examples"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "constraints.txt", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    return source


def test_the_first_command_of_the_readme_sets_up_and_shows_merged_values(source):
    assert "\n      replicaCount: 3\n" in with_package_index(source / "examples/run")


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_the_examples(route, source, tmp_path):
    if route == "wheel":
        with_package_index(sys.executable, "-m", "build", "--outdir", tmp_path, source)
        (requirement,) = tmp_path.glob("*.whl")
    else:
        requirement = f"git+{source.as_uri()}@{commit(source)}"
    folder = tmp_path / "venv/bin"
    run(sys.executable, "-m", "venv", "--without-pip", folder.parent).ok()
    pip = [sys.executable, "-m", "pip", "--python", folder / "python"]
    with_package_index(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement)
    shutil.rmtree(source)
    run("kustomize", "version").ok()
    env = {"PATH": f"{folder}:{shutil.which('kustomize').removesuffix('/kustomize')}"}
    for name in ("layered-files", "object-fields"):
        example = shutil.copytree(ROOT / "examples" / name, tmp_path / name)
        assert kustomize(example, env=env).ok().out == (example / "expected.yaml").read_text()
