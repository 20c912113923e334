"""This replays an ArtifactGenerator's copies, to tell which files each of its artifacts has.

Nothing is copied on disk. After a copy from `@repo/apps/base/**` to `@artifact/base/`, the artifact
only notes that its `base/shop.yaml` is the repository's `apps/base/shop.yaml`.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from helm_inlay.files import doublestar
from helm_inlay.files.file_view import Gap
from helm_inlay.files.listing import Listing, parents_of
from helm_inlay.files.paths import is_within
from helm_inlay.files.served import ServedFiles
from helm_inlay.files.sourceignore import Ignores
from helm_inlay.fleet.artifacts.copies import Copy
from helm_inlay.fleet.artifacts.path_pattern import expand
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError
from helm_inlay.model.typed_fields import field, items

_REMEDY = "keep what needs inlining out of the paths that read it"


class _Arrival(NamedTuple):
    """An arrival says that copy number `step` brings `path` from `source`."""

    step: int
    source: Listing
    path: str


def artifacts_of(
    generator_spec: Map, sources: Mapping[str, ServedFiles | GeneratedArtifact | None]
) -> dict[str, GeneratedArtifact]:
    """Return a generator's artifacts by name.

    There are none if its `pathPattern` looks for directories in another repository.
    """
    specs = expand(generator_spec, sources)
    artifacts = {field(spec, "name", str): GeneratedArtifact(spec, sources) for spec in specs}
    if len(artifacts) < len(specs):
        raise InlayError("two of its artifacts have the same name", remedy="rename one")
    return artifacts


class GeneratedArtifact(Listing):
    """A generated artifact lists the files that an ArtifactGenerator puts into one artifact.

    `sources` has the files of each alias, or None for a source that is not this repository.
    `inputs` are the files of the repository that the copies read or need. A file whose content only
    Flux knows is not among `paths`: one of `gaps` covers it.

    A merged file is such a gap, because Flux writes its text anew. For a chart only the data
    matters. So with `as_chart` the caller merges the `layers`, and any gap is an error.
    """

    def __init__(
        self, spec: Map, sources: Mapping[str, Listing | None], *, as_chart: bool = False
    ) -> None:
        self.aliases = dict(sources)
        self.inputs: set[str] = set()
        # source-watcher archives with Flux's defaults, whatever `.sourceignore` it has copied.
        self._ignores = Ignores("ExternalArtifact", {}, None)
        self._copies: list[Copy] = []
        self._files: dict[str, _Arrival] = {}
        self._as_chart = as_chart
        self._merged_onto: dict[str, list[_Arrival]] = {}
        self._folders: dict[str, list[_Arrival]] = {".": []}
        # Only Flux knows these single files, unless a later copy overwrites them.
        self._unsure: dict[str, Gap] = {}
        self._first_steps: dict[str, int] = {}
        for entry in items(spec, "copy", dict):
            try:
                self._copies.append(Copy(entry))
                self._apply(self._copies[-1])
            except InlayError as error:
                raise error.at(scope=f"artifact {field(spec, 'name', str)}") from None
            if as_chart and (gaps := (*self.gaps, *self._unsure.values())):
                raise InlayError(f"the chart cannot be read whole: {gaps[0].reason}")
        self.gaps = (*self.gaps, *self._unsure.values())
        hides = self._ignores.hides
        paths = {path for path in self._files if path not in self._unsure and not hides(path)}
        super().__init__(paths, (f for f in self._folders if not hides(f, is_dir=True)))

    def read(self, path: str) -> bytes:
        if path not in self.paths:
            raise InlayError(self.why_missing(path) or "there is no such file", path, public=True)
        _, source, there = self._files[path]
        return source.read(there)

    def layers(self) -> dict[str, list[tuple[str, bytes]]]:
        """For each path, the origin and content of the files that make it, the lowest first."""
        return {
            path: [(s.origin(p), s.read(p)) for _, s, p in (*self._merged_onto[path], last)]
            for path, last in self._files.items()
            if path in self.paths
        }

    def on_disk(self) -> str:
        for copy in self._copies:
            if source := self.aliases[copy.alias]:
                return source.on_disk()
        raise InlayError("this artifact holds nothing of this repository")

    def origin(self, path: str) -> str:
        if path in self._files:
            _, source, there = self._files[path]
            return source.origin(there)
        folders = {source.origin(there) for _, source, there in self._folders.get(path, ())}
        if len(folders) == 1:
            return folders.pop()
        if files := self.below(path):
            first = min(files, key=lambda file: file.count("/"))
            return posixpath.dirname(self.origin(first)) or "."
        if folders:
            return min(folders)
        parent, name = posixpath.split(path)
        if not name or path == ".":
            return path
        return posixpath.normpath(f"{self.origin(parent or '.')}/{name}")

    def why_missing(self, path: str) -> str:
        if self.is_file(path) or self.is_dir(path):
            return ""
        for gap in self.gaps:
            if is_within(path, gap.path):
                return gap.reason
        if path in self._files or path in self._folders:
            return "Flux's default ignore list hides it"
        for _, source, there in self._candidates(path):
            if reason := source.why_missing(there):
                return reason
        return "no copy of the ArtifactGenerator brings it"

    def place_for(self, path: str) -> str | None:
        """Find where in the repository a file must be to arrive unchanged, and only at `path`."""
        if self.is_dir(path) or self._ignores.hides(path) or self._is_unknown(path):
            return None
        if not parents_of([path]).isdisjoint(self._files):
            return None
        last = self._files[path].step if path in self._files else 0
        candidates = sorted(  # A place in a directory that exists already comes first.
            self._candidates(path),
            key=lambda one: not one.source.is_dir(posixpath.dirname(one.path) or "."),
        )
        for step, source, there in candidates:
            place = _place_in(source, there) if step >= last else None
            if place and self._leads_only_to(place, path, step):
                return place
            if place and source.is_dir(posixpath.dirname(there) or "."):
                break  # What is rendered there would overwrite what an earlier copy brings.
        return None

    def _leads_only_to(self, place: str, path: str, step: int) -> bool:
        routes = list(self._routes(place))
        first = min([self._first_steps.get(path, step), *(n for n, _, _ in routes)])
        merged = any(merges and n > first and n >= step for n, _, merges in routes)
        return {to for _, to, _ in routes} == {path} and not merged

    def arrivals(self, place: str) -> set[str]:
        """Return where a new or changed file of the repository would be copied to."""
        return {to for _, to, _ in self._routes(place) if not self._ignores.hides(to)}

    def _routes(self, place: str) -> Iterator[tuple[int, str, bool]]:
        """Yield each copy that takes this file: its number, its target, and whether it merges."""
        for step, copy in enumerate(self._copies):
            source = self.aliases[copy.alias]
            if source is None or copy.strategy == "Extract":
                continue
            if isinstance(source, GeneratedArtifact):
                paths = source.arrivals(place)
            else:
                paths = {place} if _would_serve(source, place) else set()
            for path in paths:
                if to := copy.route(path):
                    yield step, to, copy.merges(path)

    def _candidates(self, path: str) -> Iterator[_Arrival]:
        for step, copy in reversed(list(enumerate(self._copies))):
            if (source := self.aliases[copy.alias]) and (there := copy.source_of(path)):
                yield _Arrival(step, source, there)

    def _is_unknown(self, path: str) -> bool:
        return any(is_within(path, g.path) for g in self.gaps if g.path not in self._unsure)

    def _apply(self, copy: Copy) -> None:
        if copy.alias not in self.aliases:
            raise InlayError(f"{copy.label} names no source", remedy="add its alias to `sources`")
        source = self.aliases[copy.alias]
        if isinstance(source, GeneratedArtifact):
            self.inputs |= source.inputs
        foreign = Gap(".", f"{copy.label} reads another source", _REMEDY, filled_by_flux=True)
        gaps = source.gaps if source else (foreign,)
        around = [gap for gap in gaps if is_within(copy.base, gap.path)]
        inside = [g for g in gaps if is_within(g.path, copy.base) and copy.leads_to(g.path)]
        if not copy.is_glob and copy.base != "." and not (source and source.is_dir(copy.base)):
            copy.take_as_file(self._folders)
        for gap in around:
            path = copy.to if copy.strategy == "Extract" else copy.target
            self._leave(path, gap)
            if copy.is_glob:
                self._folders.setdefault(path, [])
        for gap in inside:
            if gap not in around:
                self._leave(copy.to if copy.strategy == "Extract" else copy.moved(gap.path), gap)
        if source is None:
            return
        run = self._extract if copy.strategy == "Extract" else self._take
        if run(copy, source) or around or inside:
            return
        reason = source.why_missing(copy.base)
        raise InlayError(
            f"{copy.label} finds nothing{reason and ': '}{reason}", remedy="fix or remove the copy"
        )

    def _take(self, copy: Copy, source: Listing) -> bool:
        step = len(self._copies) - 1
        found = False
        if source.is_file(copy.base) and not copy.is_glob:
            self._need(source, copy.base)  # The copy fails without it, even if it is excluded.
            files, found = [copy.base], True
        else:
            files = source.below(copy.base)
        for folder in source.directories:
            if is_within(folder, copy.base) and (to := copy.route(folder)):
                found = True
                if to not in self._files:
                    self._make_parents(to)
                    self._folders.setdefault(to, []).append(_Arrival(step, source, folder))
        for path in files:
            if to := copy.route(path):
                found = True
                self._put(to, _Arrival(step, source, path), copy)
        if found and copy.is_glob and copy.target in self._folders and source.is_dir(copy.base):
            self._folders[copy.target].append(_Arrival(step, source, copy.base))
        return found

    def _put(self, to: str, arrival: _Arrival, copy: Copy) -> None:
        if to in self._folders:
            raise _clash(to)
        self._make_parents(to)
        self._need(arrival.source, arrival.path)
        merges = copy.merges(arrival.path) and (to in self._files or self._is_unknown(to))
        is_layer = merges and to in self._files
        self._merged_onto[to] = [*self._merged_onto[to], self._files[to]] if is_layer else []
        if copy.is_disputed(arrival.path):
            reason = f"Flux's versions differ in whether {copy.label} excludes {arrival.path}"
            remedy = "start the `exclude` pattern with **/"
            self._unsure[to] = Gap(to, reason, remedy, filled_by_flux=True)
        elif merges and not self._as_chart:
            # Flux writes the result anew, and a ConfigMap would hold its very text.
            self._unsure[to] = Gap(to, f"{copy.label} merges {to}", _REMEDY, filled_by_flux=True)
        else:
            self._unsure.pop(to, None)
        self._files[to] = arrival
        self._first_steps.setdefault(to, arrival.step)

    def _extract(self, copy: Copy, source: Listing) -> bool:
        if copy.is_glob:
            matches = re.compile(doublestar.path_regex(copy.pattern)).fullmatch
            names = (source.paths | source.directories) - {"."}
            found = sorted(p for p in names if matches(f"{p}/") and not copy.excludes(p))
        else:
            found = [copy.base] if source.is_file(copy.base) or source.is_dir(copy.base) else []
        archives = [path for path in found if path.lower().endswith((".tar.gz", ".tgz"))]
        if not copy.is_glob and found:
            if source.is_file(copy.base) and copy.excludes(copy.base):
                archives = []
            elif not archives or source.is_dir(copy.base):
                raise InlayError(f"{copy.label} can only extract a .tar.gz or .tgz file")
        for path in archives or found[:1]:
            for file in [path] if source.is_file(path) else source.below(path)[:1]:
                self._need(source, file)
        if archives:
            reason = f"{copy.label} extracts an archive"
            self._leave(copy.to, Gap(".", reason, _REMEDY, filled_by_flux=True))
        return bool(found)

    def _leave(self, path: str, cause: Gap) -> None:
        """Mark a path as known only to Flux, which may overwrite whatever is there already."""
        gap = Gap(path, cause.reason, cause.remedy, filled_by_flux=cause.filled_by_flux)
        self.gaps = (*self.gaps, gap)
        self._files = {to: one for to, one in self._files.items() if not is_within(to, path)}
        self._unsure = {to: one for to, one in self._unsure.items() if to in self._files}
        self._make_parents(path)

    def _need(self, source: Listing, path: str) -> None:
        if isinstance(source, ServedFiles):
            self.inputs.add(path)

    def _make_parents(self, path: str) -> None:
        while (path := path.rpartition("/")[0]) and path not in self._folders:
            if path in self._files:
                raise _clash(path)
            self._folders[path] = []


def _place_in(source: Listing, path: str) -> str | None:
    if isinstance(source, GeneratedArtifact):
        return source.place_for(path)
    free = not source.is_dir(path) and parents_of([path]).isdisjoint(source.paths)
    return path if free and _would_serve(source, path) else None


def _would_serve(source: Listing, path: str) -> bool:
    return isinstance(source, ServedFiles) and source.would_serve(path)


def _clash(path: str) -> InlayError:
    return InlayError(f"its copies make {path} both a file and a directory")
