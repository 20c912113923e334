"""A run matches specs with releases, and then stacks, plans and writes each release in turn."""

from __future__ import annotations

from functools import partial

from helm_inlay.engine.host import Host
from helm_inlay.engine.picking.pick import pick
from helm_inlay.engine.plan.plan import Plan
from helm_inlay.engine.plan_writer import PlanWriter
from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.engine.release import Release, with_fields
from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.engine.stack.prefetch import likely_texts, prefetch
from helm_inlay.krm.item import Item
from helm_inlay.model.errors import Collect, InlayError, RunError
from helm_inlay.model.flux_fields import why_not_understood
from helm_inlay.model.location import Location
from helm_inlay.sources.lock import Lock

_VERSIONS = ("v2", "v2beta2", "v2beta1")


class Note:
    """A note is the one line that tells the user what a release has left to Flux."""

    def __init__(self, release: Item, text: str) -> None:
        self.release = release
        self.text = text

    def __str__(self) -> str:
        return f"release {self.release.id}: {self.text}"


class StackedRelease:
    """This holds what a run has made of one release: its stack and its plan.

    If the release was left as it is, `left` gives the reason and there is no plan.
    """

    def __init__(
        self,
        release: Release,
        builder: StackBuilder | None,
        left: str = "",
        *,
        is_understood: bool = True,
    ) -> None:
        self.release = release
        # Flux substitutes in the text as kustomize wrote it.
        self.text = "" if release.item.changed or release.item.listed else release.item.text
        self.builder = builder
        self.left = left
        self.is_understood = is_understood  # It is false if Flux may merge more than we see.
        self.plan: Plan | None = None


class Outcome:
    """An outcome holds the objects, releases, notes and locks of a run that succeeded."""

    def __init__(self) -> None:
        self.items: list[Item] = []
        self.releases: list[StackedRelease] = []
        self.notes: list[Note] = []
        self.locks: list[Lock] = []


class ReleasesError(RunError):
    """Some releases have failed. `others` are the rest, which a view can still show."""

    def __init__(self, errors: list[InlayError], others: list[StackedRelease]) -> None:
        super().__init__(errors)
        self.others = others


def run(host: Host) -> Outcome:
    """Inline the values of the host's releases, by changing its items.

    Raises a `RunError` with every error, or an `InlayError` if the run could not start.
    """
    outcome, catalog = Outcome(), Catalog(host)
    errors: list[InlayError] = []

    def errors_of(release: Release) -> Collect:
        item = release.item
        return Collect(errors, partial(_locate, host, item), release=item.id)

    releases = pick(host, catalog, errors)
    output = PlanWriter(host, catalog, releases)
    for release in releases:
        with errors_of(release):
            if release.is_picked:
                outcome.releases.append(_prepared(release, catalog))
    builders = [each.builder for each in outcome.releases if each.builder]
    try:
        if host.options.may_fork:
            catalog.parser.start(text for builder in builders for text in likely_texts(builder))
        prefetch([step for builder in builders for step in builder.steps])
        for each in outcome.releases:
            with errors_of(each.release):
                if note := _inlay(each, output, host):
                    outcome.notes.append(Note(each.release.item, note))
    finally:
        catalog.parser.close()
    if errors:
        failed = {error.release for error in errors}
        others = [each for each in outcome.releases if each.release.item.id not in failed]
        raise RunError(errors) if "" in failed else ReleasesError(errors, others)
    host.finish(output.finish())
    outcome.notes += [Note(item, text) for item, text in host.notes]
    outcome.items, outcome.locks = host.package.remaining(), catalog.all_locks()
    return outcome


def _locate(host: Host, item: Item) -> Location:
    return host.origins.locate(item, ())


def _prepared(release: Release, catalog: Catalog) -> StackedRelease:
    item = release.item
    if not item.name:
        raise InlayError("a HelmRelease needs metadata.name")
    builder = StackBuilder(release, catalog)
    if item.is_encrypted:
        reason = "it is encrypted with SOPS, and a change would break its signature"
        remedy = "keep its secrets in a Secret"
    elif (version := item.data["apiVersion"].rpartition("/")[2]) not in _VERSIONS:
        reason, remedy = f"how {version} merges values is not known", "upgrade helm-inlay"
    elif unknown := why_not_understood("HelmRelease", with_fields(release.data, {})["spec"]):
        if not builder.has_layers:
            return StackedRelease(release, builder, f"it has {unknown}", is_understood=False)
        reason, remedy = f"the release has {unknown}", "check its spelling, or upgrade helm-inlay"
    elif item.is_cluster_owned and not builder.has_layers:
        return StackedRelease(release, builder, "Flux does not keep it equal to Git")
    else:
        return StackedRelease(release, builder)
    if builder.has_layers:
        raise InlayError(f"no layer can apply, because {reason}", remedy=remedy)
    return StackedRelease(release, None, f"{reason}; {remedy}")


def _inlay(each: StackedRelease, output: PlanWriter, host: Host) -> str:
    """Stack and write one release. Return the line that says what stayed by reference."""
    if each.builder:
        each.builder.build()
    if each.left or not each.builder:
        return f"left as it is, because {each.left}" if each.release.field("valuesFrom") else ""
    each.plan = output.write(each.builder)
    host.keep(each.builder, each.plan)
    stays = each.plan.stays()
    return "by reference: " + "; ".join(stays) if stays else ""
