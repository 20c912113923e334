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


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_the_examples(route, tmp_path):
    source = tmp_path / "source"
    shutil.copytree(ROOT / "fn", source / "fn", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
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
