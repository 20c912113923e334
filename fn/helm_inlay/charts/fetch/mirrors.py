"""A mirror is a server that is asked for charts in place of the one that an address names.

With `oci://a.example.com/team=oci://b.example.com/cache`, the chart `oci://a.example.com/team/shop`
is fetched from `oci://b.example.com/cache/shop`.
"""

from __future__ import annotations

import os
import re
from typing import NamedTuple

from helm_inlay.model.errors import InlayError
from helm_inlay.sources.http.network import without_credentials

MIRRORS_VARIABLE = "HELM_INLAY_MIRRORS"
_WEB = r"https?://[^=?#/][^=?#]*"
_REGISTRY = r"oci://[^=?#@/][^=?#@]*"


class Mirror(NamedTuple):
    """This mirror has at `address` what lies below `origin`. Neither ends with a slash."""

    origin: str
    address: str

    def moved(self, url: str) -> str:
        return self.address + _place(url).removeprefix(self.origin)


class Mirrors:
    """These are the mirrors that the environment names."""

    def __init__(self) -> None:
        entries = os.environ.get(MIRRORS_VARIABLE, "").split()
        mirrors = [_parsed(entry, number) for number, entry in enumerate(entries, 1)]
        self._longest_first = sorted(mirrors, key=lambda mirror: -len(mirror.origin))

    def find(self, url: str) -> Mirror | None:
        place = f"{_place(url)}/"
        return next((m for m in self._longest_first if place.startswith(f"{m.origin}/")), None)

    def address(self, url: str) -> str:
        """Return where to fetch `url` from. It is unchanged if it has no mirror."""
        mirror = self.find(url)
        return mirror.moved(url) if mirror else url


def _place(url: str) -> str:
    """Leave out the login and the query, often a token: neither was given for a mirror."""
    return without_credentials(url.partition("?")[0])


def _parsed(entry: str, number: int) -> Mirror:
    if not re.fullmatch(f"{_WEB}={_WEB}|{_REGISTRY}={_REGISTRY}", entry):
        raise InlayError(  # The entry is not quoted, as it may hold a password.
            f"entry {number} of {MIRRORS_VARIABLE} is not ADDRESS=MIRROR",
            remedy="give two http(s):// or two oci:// addresses without a query, and put spaces "
            "between entries",
            public=True,
        )
    origin, _, address = entry.partition("=")
    return Mirror(_place(origin).rstrip("/"), address.rstrip("/"))
