"""An upstream lock names the commit that a package was fetched from, or last updated to.

In a package that was fetched, each record gets an annotation with the commit of the Kptfile's
`upstreamLock`. It also has a copy of the record's own fields, which kpt overwrites if upstream has
a record too. The annotation's name ends in a hash of the upstream's address. So kpt never merges it
with the one that upstream's record has, if that package was fetched in its turn.
"""

from __future__ import annotations

import json
from dataclasses import dataclass

from helm_inlay.krm.item import Item
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError

ANNOTATION_PREFIX = "helm-inlay.dev/upstream-"


@dataclass(frozen=True)
class UpstreamLock:
    """This is the `upstreamLock` of the package whose directory on disk is `package`."""

    package: str
    repo: str
    directory: str
    commit: str

    @property
    def annotation(self) -> str:
        from hashlib import sha256

        address = f"{self.repo.rstrip('/')}//{self.directory.strip('/')}"
        return ANNOTATION_PREFIX + sha256(address.encode()).hexdigest()[:8]

    def noted_in(self, record: Item) -> Map:
        """Return the `commit` and the record's fields as of the last render, if it noted them."""
        if self.annotation not in record.annotations:
            return {}
        try:
            noted: Map = json.loads(record.annotations[self.annotation])
            return {**noted, "commit": str(noted["commit"])}
        except (KeyError, TypeError, ValueError):
            raise InlayError(
                f"the annotation {self.annotation} is damaged",
                record.path,
                remedy="restore it from Git",
            ) from None
