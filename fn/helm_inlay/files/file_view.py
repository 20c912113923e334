"""A build reads its files through a view: of a directory, or of what a Flux source serves."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod

from helm_inlay.files.paths import folder_of, join
from helm_inlay.files.root import enters_git, name_in_root
from helm_inlay.model.errors import InlayError


class Gap:
    """A gap is a directory whose content Flux has and we do not.

    The target of an `include` is `filled_by_flux`: Flux will copy the files into a rendered tree
    too. A submodule that is not checked out is not, so its files would be missing there.
    """

    def __init__(self, path: str, reason: str, remedy: str, *, filled_by_flux: bool) -> None:
        self.path = path
        self.reason = reason
        self.remedy = remedy
        self.filled_by_flux = filled_by_flux


class Files(ABC):
    """A view gives read-only access to files. Its paths are normalised, and the root is `.`."""

    gaps: tuple[Gap, ...] = ()
    is_repository = True  # Outside a repository, there is no root that all layers share.

    @abstractmethod
    def is_file(self, path: str) -> bool: ...

    @abstractmethod
    def is_dir(self, path: str) -> bool: ...

    @abstractmethod
    def names_in(self, directory: str) -> list[str]:
        """The files and directories that a scan for manifests sees there, sorted."""

    @abstractmethod
    def read(self, path: str) -> bytes: ...

    @abstractmethod
    def on_disk(self) -> str:
        """The root of the repository on disk, for layers and for other people's functions."""

    def origin(self, path: str) -> str:
        """Where a file or a directory is in the repository."""
        return path

    def resolve(self, directory: str) -> str:
        """Return the directory's real path, where the given one leads through a link."""
        return directory

    def why_missing(self, path: str) -> str:
        """Why a path that is in the work tree is not among these files, if that is so."""
        return ""


class Given(Files):
    """This view holds a few files in memory, all of them at the top."""

    def __init__(self, content: dict[str, bytes]) -> None:
        self.content = content

    def is_file(self, path: str) -> bool:
        return path in self.content

    def is_dir(self, path: str) -> bool:
        return path == "."

    def names_in(self, directory: str) -> list[str]:
        return sorted(self.content)

    def read(self, path: str) -> bytes:
        return self.content[path]

    def on_disk(self) -> str:
        return os.devnull


class Overlaid(Given):
    """This view shows the files of another, with some of them changed, added or removed."""

    def __init__(self, below: Files, content: dict[str, bytes], gone: set[str]) -> None:
        super().__init__(content)
        self.below = below
        self.gone = gone
        self.gaps, self.is_repository = below.gaps, below.is_repository

    def is_file(self, path: str) -> bool:
        return path in self.content or (path not in self.gone and self.below.is_file(path))

    def is_dir(self, path: str) -> bool:
        return self.below.is_dir(path)

    def names_in(self, directory: str) -> list[str]:
        added = {os.path.basename(p) for p in self.content if folder_of(p) == directory}
        names = added.union(self.below.names_in(directory))
        return sorted(n for n in names if join(directory, n) not in self.gone)

    def read(self, path: str) -> bytes:
        return self.content[path] if path in self.content else self.below.read(path)

    def on_disk(self) -> str:
        return self.below.on_disk()

    def origin(self, path: str) -> str:
        return self.below.origin(path)

    def resolve(self, directory: str) -> str:
        return self.below.resolve(directory)


class Disk(Files):
    """This view shows a directory on disk. A link may lead anywhere in it, except into `.git`."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)

    def is_file(self, path: str) -> bool:
        return os.path.isfile(self._real(path))

    def is_dir(self, path: str) -> bool:
        return os.path.isdir(self._real(path))

    def names_in(self, directory: str) -> list[str]:
        return sorted(name for name in os.listdir(self._real(directory)) if name != ".git")

    def read(self, path: str) -> bytes:
        try:
            with open(self._real(path), "rb") as file:
                return file.read()
        except OSError as error:
            raise InlayError(f"cannot read it: {error.strerror}", path, public=True) from None

    def on_disk(self) -> str:
        return self.root

    def origin(self, path: str) -> str:
        return os.path.relpath(self._real(path), self.root)

    def resolve(self, directory: str) -> str:
        return self.origin(directory)

    def _real(self, path: str) -> str:
        real = os.path.realpath(os.path.join(self.root, path))
        name = name_in_root(real, self.root)
        if name is None or enters_git(name):
            raise InlayError(
                f"{path} leads outside the root, which is the Git work tree or else the directory",
                remedy="move the file, or set HELM_INLAY_ROOT to a directory that holds it",
            )
        return real
