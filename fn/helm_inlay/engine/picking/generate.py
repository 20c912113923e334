"""A spec with `release` generates a HelmRelease, or one for each match of its `forEach`."""

from __future__ import annotations

from collections.abc import Sequence

from helm_inlay.engine.reading.evaluator import Evaluator
from helm_inlay.engine.reading.scope import Member, Scope
from helm_inlay.engine.release import Generation, Release
from helm_inlay.engine.specs.collect import Spec
from helm_inlay.engine.specs.short_forms import SHORT_FORMS
from helm_inlay.krm.item import Item
from helm_inlay.krm.selectors import Selector
from helm_inlay.model.dollars import SUBSTITUTE, any_substituted, any_verbatim, shielded
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.spec import RELEASE_GROUP, ForEach


def members(spec: Spec, scope: Scope) -> Sequence[Member | None]:
    """Return what `each` stands for in each release. Without `forEach`, that is one None."""
    each = spec.body.for_each
    if not each:
        return [None]
    try:
        found = _matching(each, spec, Evaluator(scope))
    except AbsentError:
        found = []
    if not found and not each.optional:
        raise InlayError(
            f"forEach matches no {each.kind}, and Flux would uninstall every release that it "
            "made before",
            remedy="fix it, or set `optional: true`",
        )
    return sorted(found, key=lambda one: (one.identity.get("namespace", ""), one.identity["name"]))


def _matching(each: ForEach, spec: Spec, evaluator: Evaluator) -> list[Member]:
    catalog = evaluator.catalog
    api_version, kind = evaluator.address(each)
    namespace = evaluator.name(each.namespace or "")
    selector = evaluator.filled(evaluator.name(each.label_selector or ""))
    labels = Selector(selector)
    if each.live:
        namespace = evaluator.filled(namespace)
        found = catalog.live_objects(evaluator.context(), api_version, kind, namespace, selector)
        return [Member(*member) for member in found]
    catalog.host.require_items()
    items = catalog.package.of_kind(kind, api_version.rpartition("/")[0])
    known = evaluator.filled_if_known
    is_literal = any(namespace in item.namespaces for item in items)
    namespace = known(namespace) if is_literal else evaluator.filled(namespace)
    return [
        Member(
            catalog.of_item(item),
            {"name": item.name, **({"namespace": item.namespace} if item.namespace else {})},
        )
        for item in items
        if labels.matches({key: known(value) for key, value in item.labels.items()})
        and (not namespace or not item.namespace or namespace in map(known, item.namespaces))
        and spec.reaches(spec.host.folder_of(item))
    ]


def generate(spec: Spec, member: Member | None, scope: Scope) -> Release:
    template = spec.body.release
    assert template
    evaluator = Evaluator(scope.about(member)).for_names()
    head = {"apiVersion": template.api_version or f"{RELEASE_GROUP}/v2", "kind": "HelmRelease"}
    metadata = evaluator.content(
        template.metadata, lambda path: spec.locate(("release", "metadata", *path))
    )
    item = Item({**head, "metadata": metadata})
    if not isinstance(metadata.get("name"), str) or not item.name:
        raise InlayError("release.metadata.name must be a string that is not empty")
    for field in ("labels", "annotations"):
        if not all(isinstance(value, str) for value in item.mapping_at("metadata", field).values()):
            raise InlayError(
                f"release.metadata.{field} must hold only strings",
                remedy="wrap the expression in string()",
            )
    evaluator = Evaluator(scope.about(member, item)).for_names()
    # The layers in a short form are expanded when they are applied, and nothing is expanded twice.
    later = {name: template.spec[name] for name in SHORT_FORMS if name in template.spec}
    now = {name: value for name, value in template.spec.items() if name not in later}
    item.replace(
        {
            **item.data,
            "spec": {
                **evaluator.content(now, lambda path: spec.locate(("release", "spec", *path))),
                **later,
            },
        }
    )
    _protect_dollars(item)
    release = Release(item)
    release.generation = Generation(spec, item.data, member)
    return release


def _protect_dollars(item: Item) -> None:
    """Turn off Flux's substitution for a release that has a literal `$` outside its values.

    Such a field cannot move to a ConfigMap, as a value can.
    """
    spec = {
        k: v
        for k, v in item.data["spec"].items()
        if k not in ("values", *SHORT_FORMS, "valuesFrom")
    }
    if not item.is_substituted or not any_verbatim(shielded([item.metadata, spec])):
        return
    if any_substituted(shielded([item.metadata, spec, item.data["spec"].get("values")])):
        raise InlayError(
            "the release holds both a ${VAR} for Flux and a $ that Flux must not touch",
            remedy="move the latter to spec.values",
        )
    item.annotate({SUBSTITUTE: "disabled"})
