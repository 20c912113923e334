"""What the commands that only look at a checkout may read. Someone else may have written it."""

from __future__ import annotations

import os
from functools import cache

from helm_inlay.engine.host import root_of
from helm_inlay.engine.reading.reads import Reads, WithheldError
from helm_inlay.fleet.files.checkout import Checkout
from helm_inlay.hosts.files import is_within
from helm_inlay.model.data import Map
from helm_inlay.sources.bucket_endpoint import is_amazon_s3, url_of


class Trusting(Reads):
    """Reads anything, but knows which files are not in Git."""

    def is_private(self, file: str) -> bool:
        root = root_of(os.path.dirname(file))
        path = os.path.relpath(file, root)
        is_inside = os.path.isfile(file) and not path.startswith("../")
        return is_inside and path not in _checkout(root).files


class Cautious(Trusting):
    """No secret of a cluster or a source, no file that Git ignores, and no remote base.

    With `allowed`, no other remote read than those either. `wanted` has those that were asked for.
    """

    fetches_bases = starts_early = False

    def __init__(self, allowed: frozenset[tuple[str, ...]] | None = None) -> None:
        self.allowed = allowed
        self._trusted: tuple[str, ...] = ()
        self.wanted: set[tuple[str, ...]] = set()

    def trust(self, directory: str) -> None:
        self._trusted += (os.path.join(directory, ""),)

    def check_file(self, file: str) -> None:
        if not file.startswith(self._trusted) and self.is_private(file):
            name = os.path.relpath(file, root_of(os.path.dirname(file)))
            raise WithheldError(name, "Git ignores it")

    def check_bucket(self, spec: Map, subject: str) -> None:
        if is_amazon_s3(spec):
            return
        if self.allowed is None:
            raise WithheldError(subject, "its endpoint would be sent your AWS credentials")
        self.check_remote(("endpoint", url_of(spec)), subject, is_secret=False)

    def check_remote(self, key: tuple[str, ...], subject: str, *, is_secret: bool) -> None:
        if is_secret:
            raise WithheldError(subject, "it is secret")
        if self.allowed is None:
            return
        self.wanted.add(key)
        if key not in self.allowed:
            raise WithheldError(subject, "only one of the two revisions reads it so")


def is_ignored(directory: str) -> bool:
    """Whether Git would commit nothing of it."""
    root = root_of(directory)
    place = os.path.relpath(directory, root)
    return not any(is_within(path, place) for path in _checkout(root).files)


@cache
def _checkout(root: str) -> Checkout:
    return Checkout.of_work_tree(root)
