"""Write files that came from elsewhere below one directory, and nowhere else."""

from __future__ import annotations

import shutil
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from helm_inlay.model import limits
from helm_inlay.model.errors import InlayError


class Unpacker:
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


def members_of(archive: tarfile.TarFile) -> Iterator[tarfile.TarInfo]:
    """Raises `TarError` at a damaged header, which `tarfile` takes for the archive's end."""
    yield from archive
    assert archive.fileobj
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE).strip(b"\0"):
        raise tarfile.ReadError


def untar(file: IO[bytes], folder: Path) -> None:
    """Links are left out, as Flux leaves them out."""
    unpacker = Unpacker(folder)
    try:
        with tarfile.open(fileobj=file) as archive:
            for member in members_of(archive):
                if member.isfile() and (content := archive.extractfile(member)):
                    unpacker.write(member.name, member.size, content)
    except (tarfile.TarError, EOFError, zlib.error):
        raise InlayError(
            "it is not a tar archive, or is damaged",
            remedy="make it with `flux push artifact` or `helm package`",
        ) from None
