"""These policies decide what a command may read on behalf of a checkout.

`build` trusts the checkout. Commands that only look, such as `diff`, are cautious, because someone
else may have written it.
"""

from __future__ import annotations

import hashlib
import os

from helm_inlay.engine.read_policy import ReadPolicy, WithheldError
from helm_inlay.files.checkouts import Checkouts
from helm_inlay.files.confined import ConfinedFiles, real_content
from helm_inlay.files.layer_files import LayerFiles
from helm_inlay.files.paths import LOCK_FILE
from helm_inlay.model.caches import Caches
from helm_inlay.model.data import Map
from helm_inlay.sources.flux.bucket_endpoint import is_amazon_s3, url_of


class TrustingPolicy(ReadPolicy):
    """The trusting policy reads anything, but knows which files Git does not hold in the clear."""

    def __init__(self, caches: Caches) -> None:
        self._checkouts = Checkouts.of(caches)

    def tree(self, root: str, base: str) -> ConfinedFiles:
        return LayerFiles(root, base, self._checkouts)

    def why_private(self, file: str) -> str:
        if self._checkouts.is_ignored(file):
            return "Git ignores it"
        return "Git stores it through a filter" if self._checkouts.is_encrypted(file) else ""

    def package_file(self, file: str, *, as_flux: bool) -> bytes | None:
        checkout, path = self._checkouts.find_file(file)
        if checkout and path in checkout.files:
            return checkout.read(path) if as_flux else real_content(checkout.unfiltered(path), path)
        if as_flux and self._checkouts.is_ignored(file) and os.path.basename(file) != LOCK_FILE:
            return None
        return super().package_file(file, as_flux=as_flux)


class CautiousPolicy(TrustingPolicy):
    """The cautious policy withholds whatever may be secret, and fetches no remote base.

    That covers the secrets of a cluster or a source, and the files that Git ignores or encrypts.
    With `allowed`, it also withholds every remote read that is not in that set, and collects in
    `wanted` all that were asked for.
    """

    fetches_bases = starts_early = False

    def __init__(self, caches: Caches, allowed: frozenset[tuple[str, ...]] | None = None) -> None:
        super().__init__(caches)
        self.allowed = allowed
        self._trusted: tuple[str, ...] = ()
        self.wanted: set[tuple[str, ...]] = set()

    def trust(self, directory: str) -> None:
        self._trusted += (os.path.join(directory, ""),)

    def check_file(self, file: str) -> None:
        checkout, path = self._checkouts.find_file(file)
        if not checkout or not (why := self.why_private(file)):
            return
        if path in checkout.files:
            raise WithheldError(path, why, hashlib.sha256(checkout.read(path)).hexdigest()[:12])
        if not os.path.join(checkout.root, path).startswith(self._trusted):
            raise WithheldError(path, why)

    def package_file(self, file: str, *, as_flux: bool) -> bytes | None:
        """Read a file of a kpt package as a fresh clone would have it."""
        if self._checkouts.is_ignored(file) and not file.startswith(self._trusted):
            return super().package_file(file, as_flux=True)
        if not as_flux:
            self.check_file(file)
        return super().package_file(file, as_flux=as_flux)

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
