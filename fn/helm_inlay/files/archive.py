"""This module reads tar archives, and writes downloaded files below one directory."""

from __future__ import annotations

import shutil
import tarfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO

from helm_inlay.model import limits
from helm_inlay.model.errors import InlayError


class DamagedArchiveError(InlayError):
    """A file is not a tar archive, or cannot be read to its end."""


class Unpacker:
    """An unpacker writes files below `folder` and nowhere else, up to a limit on their size."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.size = 0

    def write(self, name: str, size: int, content: IO[bytes]) -> None:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts:
            raise InlayError(f"it holds the path {name!r}, which leads outside it")
        self.size += size
        if self.size > limits.SOURCE_BYTES:
            raise InlayError(f"it is larger than {limits.SOURCE_BYTES // limits.MIB} MiB")
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            shutil.copyfileobj(content, file)


def read_tar(file: IO[bytes], take: Callable[[str, int, IO[bytes] | None], None]) -> None:
    """Call `take` with each member's name, size and content. Only a regular file has content."""
    try:
        with tarfile.open(fileobj=file) as archive:
            for member in archive:
                content = archive.extractfile(member) if member.isfile() else None
                take(member.name, member.size, content)
            # `tarfile` takes a damaged header for the end of the archive, which must be all zeros.
            assert archive.fileobj
            archive.fileobj.seek(archive.offset)
            if archive.fileobj.read(tarfile.BLOCKSIZE).strip(b"\0"):
                raise tarfile.ReadError
    except (tarfile.TarError, EOFError, zlib.error):
        raise DamagedArchiveError(
            "it is not a tar archive, or is damaged",
            remedy="make it with `flux push artifact` or `helm package`",
        ) from None


def untar(file: IO[bytes], folder: Path) -> list[str]:
    """Write an archive's files below a folder. Links are left out, as Flux leaves them out.

    Return the files whose names in the archive have no directory, not even `./`.
    """
    top_files = []
    unpacker = Unpacker(folder)

    def write(name: str, size: int, content: IO[bytes] | None) -> None:
        if content:
            unpacker.write(name, size, content)
            if "/" not in name:
                top_files.append(name)

    read_tar(file, write)
    return top_files
