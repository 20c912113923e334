"""This module runs `kpt fn render` for our own commands, on a copy of the package.

The steps that name helm-inlay are run in this process.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from helm_inlay.engine.options import Options
from helm_inlay.engine.run import Outcome
from helm_inlay.files.confined import decode
from helm_inlay.files.file_view import Disk, Files
from helm_inlay.kpt.inlaid_annotation import STAMP
from helm_inlay.kpt.kptfile import is_ours
from helm_inlay.kpt.pipeline import KPTFILE, MUTATORS, VALIDATORS, Kptfile
from helm_inlay.kpt.process import KptProcess
from helm_inlay.kpt.render_steps import RenderSteps
from helm_inlay.krm.item import Item, without_annotations
from helm_inlay.model.errors import InlayError, RunError
from helm_inlay.model.spec import GROUP
from helm_inlay.sources.lock import Lock

_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_NOT_FOR_CLUSTERS = (GROUP, "kpt.dev", "kustomize.config.k8s.io")
_READ_BY_KPT = re.compile(r"Kptfile|\.krmignore|.*\.(ya?ml|json)", re.DOTALL)


@dataclass
class RenderedPackage:
    """A rendered package is the result of one render. Its paths start at the package.

    `files` are those that the render writes or changes.
    """

    files: dict[str, bytes]
    deleted: set[str]
    manifests: list[Item]
    outcome: Outcome
    locks: list[Lock]
    inputs: dict[str, bytes]  # These are the files that kpt was given.


def is_package(files: Files, directory: str) -> bool:
    """Say whether kpt renders this directory.

    If it has a kustomization too, kpt does so only if the Kptfile's pipeline has functions.
    """
    kptfile, *others = (
        os.path.normpath(os.path.join(directory, name)) for name in (KPTFILE, *_KUSTOMIZATIONS)
    )
    if not files.is_file(kptfile):
        return False
    return not any(map(files.is_file, others)) or any(
        Kptfile(decode(files.read(kptfile), kptfile), kptfile).steps.values()
    )


def render(
    directory: str, options: Options, root: str, *, as_flux: bool = False
) -> RenderedPackage:
    """Render a copy, so that the package is never written. No file may lead out of `root`."""
    disk, directory = Disk(root), os.path.realpath(directory)
    inside = os.path.relpath(directory, disk.root)
    try:
        before, kptfiles = _read(disk, inside, partial(options.reads.package_file, as_flux=as_flux))
    except OSError as error:
        where = os.path.relpath(error.filename, disk.root)
        raise InlayError(f"cannot read it: {error.strerror}", where) from None
    foreign = [error for kptfile in kptfiles.values() for error in kptfile.foreign()]
    if foreign and not options.allow_exec:
        raise RunError(foreign)
    with KptProcess() as kpt:
        copy = kpt.folder / "copy" / (os.path.basename(directory) or "package")
        steps = RenderSteps(str(copy), directory, disk.root, options)
        _redirect(kptfiles, kpt, steps)
        given = before | {path: kptfile.for_kpt().encode() for path, kptfile in kptfiles.items()}
        for path, content in given.items():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            (copy / path).write_bytes(content)
        if said := kpt.render(copy):
            said = re.sub(r'(?m)^.*"sh .*/helm-inlay\S* \d+".*\n', "", said)
            raise InlayError(f"kpt failed: {said.replace(str(copy), inside).strip()}", inside)
        after = {str(p.relative_to(copy)): p.read_bytes() for p in copy.rglob("*") if p.is_file()}
    for path in kptfiles.keys() & after.keys():
        text = kptfiles[path].after(after[path].decode())
        after[path] = before[path] if text == kptfiles[path].text else text.encode()
    outcome = steps.outcome()
    return RenderedPackage(
        {path: after[path] for path in sorted(after) if after[path] != before.get(path)},
        before.keys() - after.keys(),
        [
            Item(without_annotations(item.authored(), STAMP))
            for item in outcome.items
            if not item.is_local_config
            and item.group not in _NOT_FOR_CLUSTERS
            and os.path.basename(item.path) not in _KUSTOMIZATIONS
        ],
        outcome,
        outcome.locks,
        before,
    )


def _read(
    disk: Disk, package: str, content_of: Callable[[str], bytes | None]
) -> tuple[dict[str, bytes], dict[str, Kptfile]]:
    """Return the files that kpt may read, and the Kptfiles among them.

    Like kpt, this enters no directory through a symbolic link.
    """
    files: dict[str, bytes] = {}

    def take(path: str) -> str:
        name = os.path.normpath(os.path.join(package, path))
        if disk.is_file(name):
            if (content := content_of(os.path.join(disk.root, disk.origin(name)))) is not None:
                files[path] = content
        elif os.path.islink(os.path.join(disk.root, name)):
            raise InlayError("this link leads to no file", name, remedy="fix it or delete it")
        return name

    name = take(KPTFILE)
    if KPTFILE not in files:
        raise InlayError(f"there is no file {name}", remedy="name a kpt package")
    start = os.path.join(disk.root, package)
    kptfiles: dict[str, Kptfile] = {}
    for folder, folders, names in os.walk(start, onerror=_raise):
        folders[:] = sorted(set(folders) - {".git"})
        for path in sorted(filter(_READ_BY_KPT.fullmatch, names)):
            name = take(path := os.path.relpath(os.path.join(folder, path), start))
            if os.path.basename(path) == KPTFILE and path in files:
                kptfiles[path] = Kptfile(decode(files[path], name), name)
    for path, kptfile in kptfiles.items():
        for step in (*kptfile.steps[MUTATORS], *kptfile.steps[VALIDATORS]):
            config = os.path.normpath(str(step.get("configPath") or "."))
            if config.split("/")[0] in ("", "..") or ".git" in config.split("/"):
                raise InlayError(f"configPath {config} is not inside the package", kptfile.name)
            # Through a linked directory, that could bring a Kptfile that we have not looked at.
            if os.path.basename(config).casefold() == KPTFILE.casefold():
                raise InlayError(f"configPath {config} names a Kptfile", kptfile.name)
            take(os.path.normpath(os.path.join(os.path.dirname(path), config)))
    return files, kptfiles


def _raise(error: OSError) -> None:
    raise error


def _redirect(kptfiles: dict[str, Kptfile], kpt: KptProcess, steps: RenderSteps) -> None:
    """Send our steps to this process, and add a last validator that shows us the final objects."""

    def command_for(package: str, stage: str) -> str:
        return kpt.command_for(partial(steps.run, package, counts=stage == MUTATORS))

    top = kptfiles[KPTFILE].steps
    if not any(map(is_ours, top[MUTATORS])):
        top[MUTATORS].append({"exec": "helm-inlay"})
    for path, kptfile in kptfiles.items():
        kptfile.redirect(partial(command_for, os.path.dirname(path)))
    top[VALIDATORS].append({"exec": kpt.command_for(steps.note_result)})
