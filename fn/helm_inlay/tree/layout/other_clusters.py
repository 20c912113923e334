"""This protects the files that earlier builds of other clusters have put into the same tree."""

from __future__ import annotations

import json
import posixpath
from collections.abc import Iterator
from pathlib import Path

from helm_inlay.files.paths import join
from helm_inlay.kustomize.model.inputs import NAMES
from helm_inlay.model.errors import InlayError
from helm_inlay.tree.layout.kept_files import KeptFiles, Scan
from helm_inlay.tree.output.index import digest

MOVED_TO = "_inlay"
_SCANS = "scanned.json"


class OtherClustersFiles:
    """The other clusters' files stay byte for byte, and nothing may be added where they scan.

    `digests` has the sha256 of each of their files, and `root` is the tree.
    """

    def __init__(self, digests: dict[str, str], root: Path = Path()) -> None:
        self.digests = digests
        records = (root / path for path in digests if _is_record(path))
        self._scans = [scan for record in records for scan in _read_scans(record)]

    def differs(self, path: str, content: bytes) -> bool:
        return path in self.digests and self.digests[path] != digest(content)

    def would_disturb(self, place: str) -> bool:
        """Whether a rendered path at this place would change what another cluster builds."""
        return any(join(place, name) in self.digests for name in NAMES[1:]) or any(
            scan.covers(join(place, NAMES[0])) for scan in self._scans
        )

    def in_the_way(self, kept: KeptFiles) -> Iterator[InlayError]:
        """Yield an error for each of their files that would change a path that we leave to Flux."""
        for path in sorted(self.digests.keys() - kept.files.keys()):
            folder, name = posixpath.split(path)
            is_rival = name in NAMES and any(join(folder or ".", n) in kept.files for n in NAMES)
            if is_rival or (name.endswith((".yaml", ".yml", *NAMES)) and kept.would_find(path)):
                yield InlayError(
                    "another cluster holds this file, in a directory that is left to Flux",
                    path,
                    remedy="build them together, or choose another -o",
                )


def record_of(cluster: str, scans: list[Scan]) -> dict[str, bytes]:
    """Make the file that tells a later build of another cluster where it must add nothing."""
    text = json.dumps({"scanned": [scan._asdict() for scan in scans]}, indent=1) + "\n"
    return {join(MOVED_TO, f"{cluster}/{_SCANS}"): text.encode()} if scans else {}


def _is_record(path: str) -> bool:
    return path.startswith(f"{MOVED_TO}/") and path.endswith(f"/{_SCANS}")


def _read_scans(record: Path) -> list[Scan]:
    try:
        scans = json.loads(record.read_bytes())["scanned"]
        return [Scan(str(scan["folder"]), tuple(map(str, scan["skipped"]))) for scan in scans]
    except (ValueError, LookupError, TypeError):
        raise InlayError("this is damaged", str(record), remedy="build every cluster") from None
