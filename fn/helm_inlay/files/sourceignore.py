"""Ignore patterns tell source-controller what to leave out of an artifact.

They look like those of `.gitignore`, but differ in three ways:

- No directory is pruned. The last pattern that matches a path or one of its parents decides.
- One pattern of the user's, in any `.sourceignore` or in `ignore`, turns the default patterns off,
  except for those that match Git's own files.
- A Bucket has no default patterns, and only the `.sourceignore` at its top counts.

For example, after `/docs/` and `!/docs/keep.yaml`, Flux serves `docs/keep.yaml`, which Git would
ignore. It then serves `logo.png` too, because the default pattern `*.png` is off.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import groupby

from helm_inlay.files.go_glob import NEVER, name_regex

IGNORE_FILE = ".sourceignore"

_GIT = (".git/", ".gitignore", ".gitmodules", ".gitattributes")
_DEFAULTS = (
    *("*.jpg", "*.jpeg", "*.gif", "*.png", "*.wmv", "*.flv", "*.tar.gz", "*.zip"),
    *(".github/", ".circleci/", ".travis.yml", ".gitlab-ci.yml", "appveyor.yml", ".drone.yml"),
    *("cloudbuild.yaml", "codeship-services.yml", "codeship-steps.yml"),
    *(".goreleaser.yml", ".sops.yaml", ".flux.yaml"),
)
_ANY_PARENTS = "(?:[^/]*+/)*?"
# A path is matched with a slash after each of its names, and this after a directory's.
_DIRECTORY = "\0"


class Ignores:
    """This object holds all the ignore patterns of one source.

    `ignore_files` has the text of each `.sourceignore` by its directory, where the top is `.`.
    """

    def __init__(self, kind: str, ignore_files: Mapping[str, str], spec_ignore: str | None) -> None:
        folders = sorted(ignore_files, key=lambda folder: (folder != ".", folder))
        if kind == "Bucket":
            folders = [folder for folder in folders if folder == "."]
        groups = [
            (f"{folder}/{IGNORE_FILE}".removeprefix("./"), folder, _lines(ignore_files[folder]))
            for folder in folders
        ]
        groups.append(("the source's `ignore`", ".", _lines(spec_ignore or "")))
        if kind != "Bucket":
            has_own = any(lines for _, _, lines in groups)
            groups.insert(
                0, ("Flux's default ignore list", ".", [*_GIT, *(() if has_own else _DEFAULTS)])
            )
        # All the rules make one expression, the last rule first. Each ends in an empty group, and
        # the number of the group that matched says which rule decided.
        rules = [
            (regex, "" if keeps else name)
            for name, folder, lines in groups
            for regex, keeps in _rules(folder, lines)
        ][::-1]
        self._match = re.compile("|".join(f"{r}()" for r, _ in rules) or NEVER, re.DOTALL).match
        self._verdicts = ["", *(verdict for _, verdict in rules)]

    def hides(self, path: str, *, is_dir: bool = False) -> bool:
        return bool(self.hidden_by(path, is_dir=is_dir))

    def hidden_by(self, path: str, *, is_dir: bool = False) -> str:
        """Return the name of the list of patterns that hides a path. It is empty if none does."""
        found = self._match(f"{path}/{_DIRECTORY}" if is_dir else f"{path}/")
        return self._verdicts[found.lastindex or 0] if found and path != "." else ""


def _lines(text: str) -> list[str]:
    lines = (line.removesuffix("\r") for line in text.split("\n"))
    return [line for line in lines if line.strip() and not line.startswith("#")]


def _rules(folder: str, lines: list[str]) -> Iterator[tuple[str, bool]]:
    """Make one expression of each run of patterns, and say whether they keep (`!`) or hide."""
    start = "" if folder == "." else re.escape(f"{folder}/")
    for keeps, run in groupby(lines, lambda line: line.startswith("!")):
        anywhere: list[str] = []
        rooted: list[str] = []
        for line in run:
            pattern = line.removeprefix("!")
            if not pattern.endswith("\\ "):
                pattern = pattern.rstrip(" ")
            end = "(?=.)" if pattern.endswith("/") else ""
            names = pattern.removesuffix("/").split("/")
            if len(names) > 1:
                rooted.append(_path_regex(names) + end)
            else:
                anywhere.append(f"{name_regex(names[0]) or NEVER}/{end}")
        if anywhere:
            rooted.append(f"{_ANY_PARENTS}(?:{'|'.join(anywhere)})")
        yield f"{start}(?:{'|'.join(rooted)})", keeps


def _path_regex(names: list[str]) -> str:
    regex = ""
    for before, name in zip(["", *names], names, strict=False):
        if name in ("", "**"):
            continue
        step = None if "**" in name else name_regex(name)
        if step is None:
            return NEVER
        # After `**` Flux takes the first name that fits, and never tries a later one.
        regex += f"(?>{_ANY_PARENTS}{step}/)" if before == "**" else f"{step}/"
    return regex or NEVER
