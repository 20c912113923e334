"""This reads the files of a chart from an archive, and applies `.helmignore`."""

from __future__ import annotations

import io
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import IO

from helm_inlay.files.archive import DamagedArchiveError, read_tar
from helm_inlay.model import limits
from helm_inlay.model.errors import InlayError

Files = dict[str, bytes]


def below(files: Files, folder: str) -> Files:
    start = f"{folder}/"
    return {name[len(start) :]: data for name, data in files.items() if name.startswith(start)}


def unpack(archive: bytes, name: str) -> Files:
    """Return the files of a packaged chart, without the directory that holds them."""
    files: Files = {}
    total_size = 0

    def keep(path: str, size: int, content: IO[bytes] | None) -> None:
        nonlocal total_size
        steps = PurePosixPath(path).parts[1:]
        total_size += size
        if ".." in steps or total_size > limits.CHART_BYTES:
            raise InlayError("the archive is too large, or leads out of itself", name)
        if content and steps:
            files["/".join(steps)] = content.read()

    try:
        read_tar(io.BytesIO(archive), keep)
    except (DamagedArchiveError, OSError):
        raise InlayError("it is not a packaged chart", name) from None
    return files


def not_ignored(names: Iterable[str], helmignore: str) -> list[str]:
    """Return the names that Helm loads. Its rules look like Git's, but `!` means "all but"."""
    lines = (line.strip() for line in helmignore.splitlines())
    rules = [line for line in lines if line and line[0] != "#"] + ["templates/.?*"]

    def is_kept(name: str) -> bool:
        steps = name.split("/")
        ways = [(steps[:end], end < len(steps)) for end in range(1, len(steps) + 1)]
        return not any(_ignores(rule, *way) for rule in rules for way in ways)

    return list(filter(is_kept, names))


def _ignores(rule: str, steps: list[str], is_folder: bool) -> bool:
    pattern = rule.removeprefix("!").removesuffix("/")
    parts = pattern.removeprefix("/").replace("[^", "[!").split("/")
    steps = steps if "/" in pattern else steps[-1:]
    matches = len(parts) == len(steps) and all(map(fnmatchcase, steps, parts))
    return (matches and (is_folder or not rule.endswith("/"))) != rule.startswith("!")
