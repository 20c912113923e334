"""Run kustomize or kpt on a directory, with the closing run, and collect what the runs report."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from helm_inlay.cli.install import write_launcher
from helm_inlay.engine.host import root_of
from helm_inlay.hosts import session
from helm_inlay.hosts.kustomize.kustomizations import has_kustomization
from helm_inlay.hosts.kustomize.wrapper import write_wrapper
from helm_inlay.krm.item import Item
from helm_inlay.krm.resource_list import ResourceList, write_stream
from helm_inlay.model.data import Map, to_json
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.model.spec import GROUP
from helm_inlay.sources.files import read_text

_LAUNCHER = "bin/helm-inlay"
_ERROR = "helm-inlay: error: "


@dataclass
class Options:
    vars: Map = field(default_factory=dict)
    tracing: bool = False
    locking: bool = False
    environment: dict[str, str] = field(default_factory=dict)
    kustomization: Map = field(default_factory=dict)  # what a Flux Kustomization adds
    root: Path | None = None  # of the Flux source

    def root_for(self, directory: Path) -> Path:
        return self.root or Path(root_of(str(directory)))


@dataclass
class Rendering:
    manifests: str
    reports: list[Map]  # one for each run, the closing one last

    @property
    def notes(self) -> list[str]:
        return list(self.reports[-1]["notes"])

    @property
    def traces(self) -> list[Map]:
        return sorted(
            self.reports[-1]["traces"], key=lambda trace: (trace["namespace"], trace["name"])
        )


def is_kpt_package(directory: Path) -> bool:
    """A package that also has a kustomization is kpt's only if its pipeline runs the function."""
    kptfile = directory / "Kptfile"
    return kptfile.is_file() and (
        not has_kustomization(str(directory))
        or "helm-inlay" in read_text(str(kptfile), str(kptfile))
    )


def render(directory: Path, options: Options) -> Rendering:
    if directory.is_file():
        raise InlayError(
            "this is a file", str(directory), remedy=f"name its directory, {directory.parent}"
        )
    if not directory.is_dir():
        raise InlayError("there is no such directory", str(directory))
    try:
        with _session(directory.resolve(), options) as (folder, environment):
            host = _kpt if is_kpt_package(directory) else _kustomize
            manifests = host(directory.resolve(), folder, environment, options)
            reports = session.Session(str(folder)).reports()
    except InlayError as error:
        raise error.at(where=str(directory)) from None
    if reports[-1]["unreached"] and (options.vars or options.locking):
        raise InlayError(
            "--var and `lock` cannot reach the function in a container",
            str(directory),
            remedy="declare it with `exec`",
        )
    if re.search(r"(?m)^  sops_mac: ", manifests):
        raise InlayError(
            "a secretGenerator takes SOPS ciphertext through `envs`, which Flux cannot decrypt "
            "once it is rendered",
            str(directory),
            remedy="list the file under `files`, or encrypt a whole Secret",
        )
    return Rendering(manifests, reports)


def run_program(
    command: list[str],
    environment: dict[str, str] | None = None,
    stdin: str = "",
    cwd: Path | None = None,
) -> str:
    if not shutil.which(command[0]):
        raise InlayError(f"{command[0]} is not on PATH", remedy="install it")
    done = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env=environment,
        cwd=cwd,
        check=False,
    )
    if not done.returncode:
        return done.stdout
    # The host wraps the function's errors in its own, which add nothing.
    if ours := re.findall(rf"(?m)^{_ERROR}(.*)", done.stderr):
        raise RunError(map(InlayError, ours))
    raise InlayError(
        f"{Path(command[0]).name} failed: {done.stderr.strip().removeprefix('Error: ')}"
    )


@contextmanager
def _session(directory: Path, options: Options) -> Iterator[tuple[Path, dict[str, str]]]:
    with tempfile.TemporaryDirectory(prefix="helm-inlay-") as name:
        folder = Path(name).resolve()
        settings = {
            "vars": options.vars,
            "tracing": options.tracing,
            "locking": options.locking,
            "directory": str(directory),
            "root": str(options.root_for(directory)),
        }
        (folder / session.OPTIONS).write_text(to_json(settings), encoding="utf-8")
        write_launcher(folder / _LAUNCHER)
        path = f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
        yield (
            folder,
            {**os.environ, **options.environment, "PATH": path, session.VARIABLE: str(folder)},
        )


def _kustomize(directory: Path, folder: Path, environment: dict[str, str], options: Options) -> str:
    root = options.root_for(directory)
    write_wrapper(folder, directory, root, options.kustomization)
    flags = ["--enable-alpha-plugins", "--enable-exec", "--load-restrictor=LoadRestrictionsNone"]
    try:
        return run_program(["kustomize", "build", *flags, str(folder)], environment)
    except InlayError as error:
        raise InlayError(error.message.replace(str(folder / session.MIRROR), str(root))) from None


def _kpt(directory: Path, folder: Path, environment: dict[str, str], options: Options) -> str:
    command = ["kpt", "fn", "render", str(directory), "--allow-exec", "--output=stdout"]
    output = run_program(command, environment)
    # The package may not list the function, or run it in a container, or on some releases only.
    reports = session.Session(str(folder)).reports()
    if options.tracing or not reports or reports[-1]["directory"] != str(directory):
        output = run_program([str(folder / _LAUNCHER)], environment, output, directory)
    items = [item for item in ResourceList(output).items if not item.is_local_config]
    return write_stream(Item(i.authored()) for i in items if i.group not in (GROUP, "kpt.dev"))
