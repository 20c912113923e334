"""The walk follows Flux from a cluster's directory to every path that it applies.

It builds a path, finds the Kustomizations among its objects, and goes on with their paths. Flux
reconciles again and again, so a path may depend on something that is applied after it:

    clusters/prod    declares `apps`, whose `substituteFrom` names the ConfigMap `settings`
    apps             declares `shop`, with the path ./shop/${TIER}, and `config`
    config           applies the ConfigMap `settings`, which sets TIER

The first walk reaches `settings` too late for `apps`. So the walk starts again with what it has
found, until a walk finds nothing new. The walks share their builds.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from helm_inlay.files.listing import Listing, parents_of
from helm_inlay.files.paths import is_within
from helm_inlay.fleet.clusters import bootstrap, flux_instance
from helm_inlay.fleet.clusters.cluster import (
    Cluster,
    EntryPoint,
    Unfollowed,
    UnreadablePath,
    path_of,
    source_of,
)
from helm_inlay.fleet.clusters.flux_kustomization import (
    FLUX_GROUP,
    ClusterObject,
    FluxKustomization,
)
from helm_inlay.fleet.clusters.own_sources import ObjectKey
from helm_inlay.fleet.clusters.post_build import substitute_from_of, variables_of
from helm_inlay.fleet.clusters.providers import providers_applied_by
from helm_inlay.fleet.clusters.resource_set_objects import expand_sets
from helm_inlay.fleet.clusters.source_files import SourceFiles
from helm_inlay.fleet.clusters.unsure_fields import (
    doubt_about,
    doubt_about_root,
    doubt_about_source,
    why_path_is_unknown,
)
from helm_inlay.fleet.paths.flux_edits import build_fields
from helm_inlay.fleet.paths.repository import Repository
from helm_inlay.fleet.resource_sets.input_providers import Provider
from helm_inlay.fleet.variables.variables import Variables
from helm_inlay.krm.item import Item
from helm_inlay.model.data import get
from helm_inlay.model.errors import InlayError, UserError

_MOST_WALKS = 12


class _Findings(NamedTuple):
    """Findings are what one walk learns too late to use, and hands to the next walk."""

    entry: EntryPoint
    own: ClusterObject | None  # This Kustomization applies the cluster's own directory.
    # These are sources and the objects of `substituteFrom`, by `kube_config` and key.
    objects: dict[tuple[str, ObjectKey], ClusterObject]
    # This is None until a ResourceSet asks for input providers.
    providers: tuple[Provider, ...] | None = None


def walk(repository: Repository, entry: EntryPoint, *, eager: bool = False) -> Cluster:
    """With `eager`, every path starts to build in the background as soon as it is found."""
    known = _Findings(entry, None, {})
    for _ in range(_MOST_WALKS):
        one = _Walk(repository, known, eager=eager)
        if (found := one.run()) == known:
            return one.cluster
        known = found
    error = InlayError(
        "the cluster's own Kustomization changes each time that Flux applies it",
        known.own.locate() if known.own else entry.directory,
        remedy="keep its patches and variables from changing it",
    )
    one.cluster.broken.append(UnreadablePath("", entry.directory, [error]))
    return one.cluster


class _Walk:
    """A walk is one pass over a cluster, which starts with the findings of the pass before."""

    def __init__(self, repository: Repository, known: _Findings, *, eager: bool) -> None:
        self.repository = repository
        self.known = known
        self.eager = eager
        self.cluster = Cluster(known.entry.directory)
        self.cluster.sync_objects = {
            ObjectKey(i.kind, i.namespace, i.name): i for i in known.entry.sync
        }
        self.sources = SourceFiles(repository, self.cluster, self._find)
        self._own = known.own
        self._found_earlier = dict(known.objects)
        self._missed: set[tuple[str, ObjectKey]] = set()
        self._waiting: list[ClusterObject] = []
        self._seen: dict[tuple[str, str], list[Item]] = {}
        self._providers: list[Provider] = []
        self._expand_sets = partial(expand_sets, providers=known.providers)
        self._needs_providers = False  # It does once a ResourceSet has `inputsFrom`.

    def run(self) -> _Findings:
        cluster, explored = self.cluster, 0
        self._start()
        while True:
            for kustomization in cluster.kustomizations[explored:]:
                explored += 1
                if kustomization.may_declare_more_paths:
                    self._explore(kustomization)
            if self._own is not self.known.own:
                return self.known._replace(own=self._own)
            if not self._follow_some():
                break
        cluster.unfollowed += map(_of_another_source, self._waiting)
        entry = flux_instance.as_applied(self.known.entry, cluster, self.repository)
        objects = {**self.known.objects, **self._found_late()}
        return _Findings(
            entry, self._own, objects, tuple(self._providers) if self._needs_providers else None
        )

    def _found_late(self) -> dict[tuple[str, ObjectKey], ClusterObject]:
        """Return the objects that were needed before their path was built, if they are news."""
        late = {}
        for kube_config, key in self._missed:
            found, taken = (
                self.cluster.find(key, kube_config),
                self._found_earlier.get((kube_config, key)),
            )
            if found and not (taken and _are_alike(found, taken)):
                late[kube_config, key] = found
        return late

    def _start(self) -> None:
        """Add the Kustomization of the cluster's own directory."""
        entry, own = self.known.entry, self._own
        manifest = own.item if own else entry.manifest
        if not manifest:
            files = self.sources.before_bootstrap(entry.directory)
            path_build = self.repository.path_build(files, entry.directory, {})
            path_build = path_build.for_cluster(Variables().for_specs(entry.directory, ""))
            self._add(FluxKustomization(None, None, path_build, self._expand_sets))
            return
        if own:  # Its variables and its source may be in its own directory.
            for key in (*substitute_from_of(manifest), source_of(manifest)):
                if found := own.kustomization.named(*key):
                    self._found_earlier.setdefault(("", key), found)
        files = self.sources.serve_cluster(source_of(manifest))
        root = self._kustomization_of(manifest, own, files, entry.directory)
        root.doubt, root.doubted_kinds = doubt_about_root(root, entry)
        self._add(root)

    def _explore(self, kustomization: FluxKustomization) -> None:
        """Build a path, and take note of the objects in it that lead to further paths."""
        cluster = self.cluster
        try:
            for maker, _, unfollowed in kustomization.resource_sets():
                cluster.unfollowed += [Unfollowed(maker, why, what) for what, why in unfollowed]
                self._needs_providers |= bool(maker.spec.get("inputsFrom"))
            self._providers += providers_applied_by(kustomization)
            self.sources.generators += kustomization.objects("ArtifactGenerator")
            declared = kustomization.objects("Kustomization", FLUX_GROUP)
            own = None if kustomization.kube_config else self._own_among(declared)
            for other in declared:
                if other is not own:
                    self._notice(other)
        except UserError as failure:
            cluster.broken.append(
                UnreadablePath(
                    kustomization.id, kustomization.place, kustomization.in_context(failure)
                )
            )

    def _own_among(self, declared: list[ClusterObject]) -> ClusterObject | None:
        """Find the Kustomization that applies the cluster's own directory.

        It applies itself, so its patches and variables may change it. If they do, `_own` is
        replaced, and the walk starts again.
        """
        root = self.cluster.root
        if not root.manifest:
            self._own = self._own or bootstrap.own_among(declared, self.cluster)
            return self._own
        own = next((one for one in declared if one.item.id == root.id), None)
        if own and not (self._own and bootstrap.builds_alike(own.item, self._own.item)):
            self._own = own
        elif own:
            root.declared = own
            root.doubt, root.doubted_kinds = doubt_about_root(root, self.known.entry)
            self._doubt_its_source(root)
        return own

    def _notice(self, declared: ClusterObject) -> None:
        """Queue a Kustomization. If two paths declare it differently, both forms are followed."""
        item = declared.item
        if error := _lacks_a_source(declared):
            self.cluster.broken.append(
                UnreadablePath(item.id, declared.kustomization.place, [error])
            )
            return
        earlier = self._seen.setdefault((declared.kustomization.kube_config, item.id), [])
        if earlier:
            self.cluster.repeated.add(item.id)
        if not any(_apply_alike(other, item) for other in earlier):
            earlier.append(item)
            self._waiting.append(declared)

    def _follow_some(self) -> bool:
        """Follow the waiting Kustomizations that are ready, and return whether to go on.

        Those whose source and variables are all found go first, as they may apply what the others
        lack.
        """
        self.sources.generate(partly=False)
        if not self._waiting_with_files():
            self.sources.generate(partly=True)
        if not (ours := self._waiting_with_files()):
            return self.sources.adopt_only_source(self._waiting)
        chosen = {one: files for one, files in ours.items() if self._has_its_variables(one)} or ours
        self._waiting = [declared for declared in self._waiting if declared not in chosen]
        for declared, files in chosen.items():
            try:
                self._follow(declared, files)
            except UserError as failure:
                item, where = declared.item, declared.locate()
                errors = [error.at(scope=item.label, where=where) for error in failure.errors]
                self.cluster.broken.append(UnreadablePath(item.id, path_of(item), errors))
        return True

    def _waiting_with_files(self) -> dict[ClusterObject, Listing]:
        found = {
            o: self.sources.of(source_of(o.item), o.kustomization.kube_config)
            for o in self._waiting
        }
        return {declared: files for declared, files in found.items() if files}

    def _has_its_variables(self, declared: ClusterObject) -> bool:
        try:
            return all(
                self._find(key, declared.kustomization.kube_config)
                for key in substitute_from_of(declared.item)
            )
        except InlayError:
            return True

    def _follow(self, declared: ClusterObject, files: Listing) -> None:
        path = path_of(declared.item)
        is_there = files.is_dir(path) or any(is_within(path, gap.path) for gap in files.gaps)
        if reason := why_path_is_unknown(declared, is_there=is_there):
            self.cluster.unfollowed.append(Unfollowed(declared, reason, declared.sure.item.data))
        elif is_there:
            kustomization = self._kustomization_of(declared.item, declared, files, path)
            kustomization.doubt, kustomization.doubted_kinds = doubt_about(declared)
            self._add(kustomization)
        elif declared.spec.get("suspend") is True:
            reason = "it is suspended, and its path is not in this repository"
            self.cluster.unfollowed.append(Unfollowed(declared, reason))
        else:
            raise _missing_path(declared, files, self.cluster)

    def _kustomization_of(
        self, item: Item, declared: ClusterObject | None, files: Listing, path: str
    ) -> FluxKustomization:
        spec, kube_config = (
            item.mapping_at("spec"),
            declared.kustomization.kube_config if declared else "",
        )
        fields = build_fields(spec)
        path_build = self.repository.path_build(files, path, fields)
        variables = variables_of(
            item, declared, lambda key: self._find(key, kube_config, needed=True), fields
        )
        sent_to = _kube_config_of(item) if spec.get("kubeConfig") else kube_config
        path_build = path_build.for_cluster(variables.for_specs(self.cluster.name, sent_to))
        kustomization = FluxKustomization(item, declared, path_build, self._expand_sets)
        kustomization.variables, kustomization.kube_config = variables, sent_to
        return kustomization

    def _add(self, kustomization: FluxKustomization) -> None:
        self._doubt_its_source(kustomization)
        self.cluster.kustomizations.append(kustomization)
        if self.eager or kustomization.may_declare_more_paths:
            kustomization.path_build.start()

    def _doubt_its_source(self, kustomization: FluxKustomization) -> None:
        if not kustomization.manifest:
            return
        files, declared = kustomization.path_build.files, kustomization.declared
        kube_config = declared.kustomization.kube_config if declared else ""
        generator = self.cluster.generators.get(files) if isinstance(files, Listing) else None
        source = generator or self._find(source_of(kustomization.manifest), kube_config)
        if source and (doubt := doubt_about_source(source.item)).reason:
            kustomization.doubt, kustomization.doubted_kinds = doubt

    def _find(
        self, key: ObjectKey, kube_config: str, *, needed: bool = False
    ) -> ClusterObject | None:
        """With `needed`, a miss is noted, so that the next walk has the object if it turns up."""
        found = self.cluster.find(key, kube_config)
        if needed and not found:
            self._missed.add((kube_config, key))
        return found or self._found_earlier.get((kube_config, key))


def _are_alike(one: ClusterObject, other: ClusterObject) -> bool:
    return one.item.data == other.item.data and one.sure.unknown == other.sure.unknown


def _apply_alike(one: Item, other: Item) -> bool:
    is_same_place = path_of(one) == path_of(other) and _kube_config_of(one) == _kube_config_of(
        other
    )
    return is_same_place and bootstrap.builds_alike(one, other)


def _lacks_a_source(declared: ClusterObject) -> InlayError | None:
    """Refuse an incomplete `sourceRef`.

    If we took it for another repository, its path would silently be left out of the rendered tree.
    """
    ref = declared.spec.get("sourceRef")
    is_whole = all(isinstance(get(ref, (name,)), str) for name in ("kind", "name"))
    if (
        is_whole
        or declared.shown.is_unknown(ref)
        or declared.kustomization.may_alter("Kustomization")
    ):
        return None
    error = InlayError("its sourceRef lacks a kind or a name", remedy="check its spelling")
    return error.at(scope=declared.item.label, where=declared.locate())


def _of_another_source(declared: ClusterObject) -> Unfollowed:
    reason = f"{source_of(declared.item)} is not this repository (if it is, pass --source)"
    is_sure = declared.is_sure("spec", "sourceRef")
    return Unfollowed(declared, reason, "" if is_sure else declared.sure.item.data)


def _missing_path(declared: ClusterObject, files: Listing, cluster: Cluster) -> InlayError:
    path = path_of(declared.item)
    reason = f"its path {declared.spec.get('path')} is not in this repository"
    where = declared.locate("spec", "path")
    if why := files.why_missing(path):
        return InlayError(f"{reason}: {why}", where)
    for top in sorted(parents_of([cluster.name])):
        if files.is_dir(f"{top}/{path}"):
            remedy = f"if the source holds only {top}, set HELM_INLAY_ROOT to that directory"
            return InlayError(reason, where, remedy=remedy)
    return InlayError(reason, where, remedy="fix it, or remove the Kustomization")


def _kube_config_of(manifest: Item) -> str:
    config = manifest.mapping_at("spec", "kubeConfig")
    names = (ref.get("name") for ref in config.values() if isinstance(ref, dict))
    return f"{manifest.namespace}/{next(names, '')}"
