"""The files that source-controller would serve from a tree, chosen by the real Flux."""

import shutil
import tarfile
import tempfile
from pathlib import Path

from support.harness import run, write

_VERSION_CONTROL = [".git/", ".gitignore", ".gitmodules", ".gitattributes"]
# These apply only if the source has no pattern of its own.
_DEFAULTS = [
    *("*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv", "*.tar.gz", "*.zip"),
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml"),
    *("**/.goreleaser.yml", "**/.sops.yaml", "**/.flux.yaml"),
]


def unpacked(tree, scratch, ignore=""):
    """A new directory in `scratch`. `ignore` is the field of that name of a GitRepository."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    copy, archive = folder / "copy", folder / "artifact.tgz"  # Flux writes beside what it packs
    shutil.copytree(tree, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
    own = [
        _from_the_root(pattern, file.parent.relative_to(copy))
        for file in sorted(copy.rglob(".sourceignore"), key=lambda file: file.parent.parts)
        for pattern in _patterns(file.read_text())
    ] + _patterns(ignore)
    quoted = (pattern.replace('"', '""') for pattern in _VERSION_CONTROL + (own or _DEFAULTS))
    options = [f'--ignore-paths="{pattern}"' for pattern in quoted]
    run("flux", "build", "artifact", "--path", copy, "--output", archive, *options).ok()
    (folder / "root").mkdir()
    with tarfile.open(archive) as tar:
        files = {member.name: tar.extractfile(member).read() for member in tar if member.isfile()}
    return write(folder / "root", files)


def _patterns(text):
    return [line for line in text.splitlines() if line.strip() and not line.startswith("#")]


def _from_the_root(pattern, directory):
    if not directory.parts:
        return pattern
    negation, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    any_depth = "" if "/" in body.rstrip("/ ") else "**/"
    return f"{negation}/{directory}/{any_depth}{body.removeprefix('/')}"
