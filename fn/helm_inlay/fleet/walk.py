"""Follow Flux from a cluster's directory to every path of this repository that it applies."""

from __future__ import annotations

from helm_inlay.fleet import own_sources
from helm_inlay.fleet.applied import FLUX_GROUP, Applied
from helm_inlay.fleet.cluster import Broken, Cluster, Entry, Unfollowed, path_of, source_of
from helm_inlay.fleet.fields import BUILD_FIELDS, build_fields
from helm_inlay.fleet.listing import Listing
from helm_inlay.fleet.objects import Object
from helm_inlay.fleet.own_sources import Key
from helm_inlay.fleet.post_build import holders_of, variables_of
from helm_inlay.fleet.repository import Repository
from helm_inlay.fleet.source_files import SourceFiles
from helm_inlay.hosts.files import is_within
from helm_inlay.krm.item import Item
from helm_inlay.model.data import to_json
from helm_inlay.model.errors import InlayError, RunError, errors_of

_WALKS = 4


def walk(repository: Repository, entry: Entry, *, eager: bool = False) -> Cluster:
    """With `eager`, every path's build is set off as soon as it is known."""
    earlier: dict[tuple[str, Key], Object] = {}
    own: Object | None = None
    for _ in range(_WALKS):
        one = _Walk(repository, entry, earlier, own, eager=eager)
        one.run()
        # A path may hold what an earlier one needed: its variables, its source, or itself.
        late = {key: found for key in one.missed if (found := one.cluster.find(key[1], key[0]))}
        if not late and one.own is own:
            break
        earlier, own = {**earlier, **late}, one.own
    return one.cluster


class _Walk:
    def __init__(
        self,
        repository: Repository,
        entry: Entry,
        earlier: dict[tuple[str, Key], Object],
        own: Object | None,
        *,
        eager: bool,
    ) -> None:
        self.repository = repository
        self.entry = entry
        self.earlier = earlier
        self.own = own  # the Kustomization that applies the cluster's own directory
        self.eager = eager
        self.cluster = Cluster(entry.directory)
        self.cluster.given = {Key(i.kind, i.namespace, i.name): i for i in entry.sync}
        self.missed: set[tuple[str, Key]] = set()
        self.sources = SourceFiles(repository, self.cluster, self._find)
        self._waiting: list[Object] = []
        self._seen: set[tuple[str, str]] = set()

    def run(self) -> None:
        cluster, explored = self.cluster, 0
        had_own = self.own
        self._start()
        while True:
            for applied in cluster.applied[explored:]:
                explored += 1
                if applied.may_lead_on:
                    self._explore(applied)
            if self.own is not had_own:
                return
            if not self._follow_some():
                break
        for declared in self._waiting:
            source = source_of(declared.item)
            reason = f"{source} is not this repository (if it is, pass --source)"
            is_sure = declared.is_sure("spec", "sourceRef")
            cluster.unfollowed.append(
                Unfollowed(declared, reason, "" if is_sure else declared.sure.item.data)
            )

    def _start(self) -> None:
        directory = self.entry.directory
        given = next((item for item in self.entry.sync if item.kind == "Kustomization"), None)
        kustomization = self.own.item if self.own else given
        if not kustomization:
            files = self.sources.before_bootstrap(directory)
            self._add(Applied(None, None, self.repository.recipe(files, directory, {})))
            return
        self._seen.add(("", kustomization.id))
        if self.own:  # its variables may come from its own directory
            first = self.own.applied
            for key in (*holders_of(kustomization), source_of(kustomization)):
                if found := first.named(*key):
                    self.earlier.setdefault(("", key), found)
        self._apply(
            kustomization, self.own, self.sources.serve_cluster(source_of(kustomization)), directory
        )

    def _explore(self, applied: Applied) -> None:
        cluster = self.cluster
        try:
            for maker, _, unfollowed in applied.resource_sets():
                cluster.unfollowed += [Unfollowed(maker, why, what) for what, why in unfollowed]
            self.sources.generators += applied.objects("ArtifactGenerator")
            for declared in applied.objects("Kustomization", FLUX_GROUP):
                self._notice(declared, applied)
        except (InlayError, RunError) as failure:
            cluster.broken.append(Broken(applied.id, applied.place, applied.in_context(failure)))

    def _notice(self, declared: Object, applied: Applied) -> None:
        root, identity = self.cluster.applied[0], (applied.realm, declared.item.id)
        if not applied.realm and self.own and self.own.item.id == declared.item.id:
            root.declared = declared
        elif not (applied.realm or self.own) and self._applies_the_cluster(declared):
            self.own = declared
        elif identity in self._seen:
            self.cluster.repeated.add(declared.item.id)
        else:
            self._seen.add(identity)
            self._waiting.append(declared)

    def _applies_the_cluster(self, declared: Object) -> bool:
        item = declared.item
        if "$" in path_of(item):
            item = (
                variables_of(item, declared, lambda key: declared.applied.named(*key), {})
                .apply(item)
                .item
            )
        source = source_of(item)
        if path_of(item) != self.entry.directory or source.kind not in own_sources.KINDS:
            return False
        # Any Kustomization of another repository may have the path `./`.
        is_bootstrap = own_sources.BOOTSTRAP in (item.name, item.namespace and source.name)
        return not item.mapping_at("spec").get("kubeConfig") and (
            path_of(item) != "." or is_bootstrap
        )

    def _follow_some(self) -> bool:
        """Those whose variables and source are all found go first: they may hold the others'."""
        self.sources.generate()
        ours = [(o, self.sources.of(source_of(o.item), o.applied.realm)) for o in self._waiting]
        if not any(files for _, files in ours) and self.sources.adopt_only_source(self._waiting):
            return True
        ready = [(o, files) for o, files in ours if files and self._has_holders(o)]
        chosen = ready or [(o, files) for o, files in ours if files]
        taken = {declared for declared, _ in chosen}
        self._waiting = [declared for declared in self._waiting if declared not in taken]
        for declared, files in chosen:
            self._follow(declared, files)
        return bool(chosen)

    def _has_holders(self, declared: Object) -> bool:
        try:
            return all(self._find(key, declared.applied.realm) for key in holders_of(declared.item))
        except InlayError:
            return True

    def _follow(self, declared: Object, files: Listing) -> None:
        item = declared.item
        if not declared.is_sure("spec", "path"):
            reason = "its path has a variable that the repository does not settle"
            if declared.shown.is_unknown(path_of(item)) or not files.is_dir(path_of(item)):
                self.cluster.unfollowed.append(
                    Unfollowed(declared, reason, declared.sure.item.data)
                )
                return
        try:
            path = path_of(item)
            if not files.is_dir(path) and not any(is_within(path, gap.path) for gap in files.gaps):
                why = files.why_missing(path)
                raise InlayError(
                    f"its path {declared.spec.get('path')} is not in this repository"
                    + (why and f": {why}"),
                    declared.locate("spec", "path"),
                    remedy="" if why else "fix it, or remove the Kustomization",
                )
            self._apply(item, declared, files, path)
        except (InlayError, RunError) as failure:
            errors = [e.at(scope=item.label, where=declared.locate()) for e in errors_of(failure)]
            self.cluster.broken.append(Broken(item.id, path_of(item), errors))

    def _apply(self, item: Item, declared: Object | None, files: Listing, path: str) -> None:
        spec, realm = item.mapping_at("spec"), declared.applied.realm if declared else ""
        fields = build_fields(spec)
        applied = Applied(item, declared, self.repository.recipe(files, path, fields))
        applied.variables = variables_of(
            item, declared, lambda key: self._find(key, realm, needed=True), fields
        )
        applied.realm = realm or (_realm(item) if spec.get("kubeConfig") else "")
        if declared:
            unsure = [f for f in ("path", *BUILD_FIELDS) if not declared.is_sure("spec", f)]
            if unsure and declared is not self.own:
                applied.doubt = (
                    f"its {unsure[0]} has a variable that the repository does not settle".replace(
                        "patches has", "patches have"
                    )
                )
            elif "ENC[" in to_json(fields):
                applied.doubt = "its fields are encrypted"
            elif declared.applied.doubt and declared is not self.own:
                applied.doubt = f"{declared.applied.label}, which declares it, has such a variable"
        self._add(applied)

    def _add(self, applied: Applied) -> None:
        self.cluster.applied.append(applied)
        if self.eager or applied.may_lead_on:
            applied.recipe.start()

    def _find(self, key: Key, realm: str, *, needed: bool = False) -> Object | None:
        found = self.cluster.find(key, realm) or self.earlier.get((realm, key))
        if needed and not found:
            self.missed.add((realm, key))
        return found


def _realm(kustomization: Item) -> str:
    config = kustomization.mapping_at("spec", "kubeConfig")
    names = (ref.get("name") for ref in config.values() if isinstance(ref, dict))
    return f"{kustomization.namespace}/{next(names, '')}"
