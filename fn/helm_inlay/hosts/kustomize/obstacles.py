"""The rule for plain kustomize: inline only what nothing can change afterwards."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.engine.plan.obstacle import Obstacle
from helm_inlay.engine.stack.build import Builder
from helm_inlay.engine.stack.entry import reach
from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize import touches as may
from helm_inlay.hosts.kustomize.elsewhere import Elsewhere
from helm_inlay.hosts.kustomize.outlook import Outlook
from helm_inlay.hosts.kustomize.references import References
from helm_inlay.hosts.kustomize.steps import Place, Step
from helm_inlay.hosts.kustomize.touches import Touch, Touches
from helm_inlay.model.data import get, same
from helm_inlay.model.errors import InlayError
from helm_inlay.model.spec import DATA_KINDS

_AT_THE_END = "at the end"  # the kind of a step that follows even the outermost function
_FOR_ALL_LAYERS = ("vars", "context", "anchors")  # a later spec sets these for earlier ones too


class Obstacles:
    def __init__(self, outlook: Outlook) -> None:
        self.outlook = outlook
        self.tree = outlook.tree
        self.elsewhere = Elsewhere(outlook)
        self.touches = Touches(
            [[step for step in future if not self._is_chosen(step)] for future in outlook.futures]
        )

    def of(self, builder: Builder) -> Obstacle | None:
        """Raises an error if the release has no form that is sure to be right."""
        references = References(builder, self.touches, self.elsewhere)
        self._refuse_loose_references(references)
        if not (builder.references or builder.has_layers):
            return None
        found = [
            *self._of_the_release(builder),
            *self._of_references(builder, references),
            *self._of_what_layers_read(builder),
            *self._of_vars(builder),
            *self._of_configurations(builder),
        ]
        # Some matter only to a layer that has had to move.
        causes = [touch for touch in found if _stops_inlining(touch, builder)]
        if not causes:
            return None
        from helm_inlay.hosts.kustomize.fallback import fall_back

        step = causes[0].step
        reason = f"{self.tree.places.where(step.place)} may yet change them; {self._remedy(step)}"
        result = fall_back(builder, found, references, reason)
        if isinstance(result, Touch):
            raise self.error(result.step, "its values or their sources")
        return result

    def error(self, step: Step, subject: str) -> InlayError:
        return InlayError(
            f"this may change {subject} after the function has run",
            self.tree.places.where(step.place),
            remedy=self._remedy(step),
        )

    def _remedy(self, step: Step) -> str:
        if step.kind == _AT_THE_END:
            return "use `helm-inlay build`, which inlines after it"
        top = self.tree.name(self.tree.top.file)
        return f"list the function last in {top}, or use `helm-inlay build`"

    def _is_chosen(self, step: Step) -> bool:
        """Whoever lists another function right after this one wants it to see inline values."""
        return step.kind == kinds.FOREIGN and step.directory == self.outlook.node.directory

    def _refuse_loose_references(self, references: References) -> None:
        """Without `nameReference`, only the function keeps a reference on its renamed object."""
        builder, release = references.builder, references.release
        unseen = [(None, each.ref) for each in builder.references if not each.item]
        for step, ref in (*references.added(), *unseen):
            kind, name = ref["kind"], ref["name"]
            if self.tree.fixes_references_to(kind):
                continue
            item = builder.host.referent(ref, release)
            if step and item and (item.needs_hash or self.outlook.final_names(item.name) != {name}):
                raise self._loose(step, kind, name)
            for namespace in references.namespaces:
                for each in self.elsewhere.declared(kind, name, namespace):
                    if each.is_hashed or each.names[-1] != name:
                        raise self._loose(each.step, kind, name)

    def _loose(self, step: Step, kind: str, name: str) -> InlayError:
        return InlayError(
            f"{kind} {name} is renamed after the function has run, and its valuesFrom entry is not",
            self.tree.places.where(step.place),
            remedy=f"configure `nameReference` for spec/valuesFrom/name, {self._remedy(step)}",
        )

    def _of_the_release(self, builder: Builder) -> Iterator[Touch]:
        for touch in self.touches.of_release(builder.release.item):
            if touch.what != may.LAYERS:
                yield touch
                continue
            specs = [get(data, ("spec",)) for data in (touch.step.data, *self.elsewhere.specs)]
            if any(get(spec, (field,)) for spec in specs for field in _FOR_ALL_LAYERS):
                yield Touch(touch.step, may.ANYTHING)
            elif any(specs):
                yield touch
        for kind in DATA_KINDS if builder.results else ():
            for touch in self.touches.of_object(kind, "", [f"{builder.release.item.name}-inlay"]):
                yield Touch(touch.step, may.ANYTHING)

    def _of_references(self, builder: Builder, references: References) -> Iterator[Touch]:
        for reference in builder.references:
            ref, item = reference.ref, reference.item
            for touch in self.touches.of_object(
                ref["kind"], "", item.names if item else [ref["name"]]
            ):
                yield touch if ref["kind"] == "ConfigMap" else Touch(touch.step, may.CONTENT)
            # A ConfigMap that joins the build later moves the layers' place among the references.
            if (
                builder.results
                and not item
                and references.is_config_map_of_the_build(ref) is not False
            ):
                step = self.elsewhere.naming(ref["name"]) or self._some_later_step()
                yield Touch(step, may.STANDING)

    def _some_later_step(self) -> Step:
        return Step(kinds.GENERATOR, {}, Place(self.tree.top.file), self.tree.top.directory)

    def _of_what_layers_read(self, builder: Builder) -> Iterator[Touch]:
        refs = [
            ref
            for step in builder.steps
            for ref in (step.layer.object_, step.layer.source_ref, *step.scope.objects.values())
            if ref
        ]
        kinds_read = {ref.kind for ref in refs}
        names = {ref.name for ref in refs}

        def is_read(kind: str, its_names: list[str]) -> bool:
            is_named = not names.isdisjoint(its_names) or "${{" in "".join(names)
            return is_named and (kind in kinds_read or "${{" in "".join(kinds_read))

        catalog = builder.catalog
        subjects = [(i.kind, i.group, i.names) for i in catalog.consumed if refs]
        subjects += [(kind, "", [name]) for name in catalog.missed for kind in kinds_read]
        for kind, group, its_names in subjects:
            if is_read(kind, its_names):
                touches = self.touches.of_object(kind, group, its_names)
                yield from (Touch(touch.step, may.ANYTHING) for touch in touches)
        for name in catalog.missed:
            if any(is_read(kind, [name]) for kind in kinds_read):
                steps = [d.step for k in DATA_KINDS for d in self.elsewhere.declared(k, name, "")]
                if step := next(iter(steps), self.elsewhere.naming(name)):
                    yield Touch(step, may.ANYTHING)

    def _of_vars(self, builder: Builder) -> Iterator[Touch]:
        """They are filled in after every function, in the fields that `varReference` names."""
        specs = [spec for owner, spec in self.tree.field_specs if owner == "varReference"]
        reached = {spec.get("kind") for spec in specs}
        sources = [entry for entry in builder.stack.entries if entry.item]
        for node in self.tree.top.nodes:
            for index, variable in enumerate(kinds.listed(node.listing, "vars")):
                step = Step(_AT_THE_END, {}, Place(node.file, ("vars", index)), node.directory)
                source = get(variable, ("objref", "name"))
                if any(entry.item and source in entry.item.names for entry in sources):
                    yield Touch(step, may.CONTENT)
                if "spec.values" in str(get(variable, ("fieldref",))):
                    yield Touch(step, may.VALUES)
                for text in (f"$({get(variable, ('name',))})", "$$"):
                    if reached & {None, "HelmRelease"}:
                        yield Touch(step, may.INLINE, value=text)
                    if reached & {None, *DATA_KINDS}:
                        yield Touch(step, may.HELD, value=text)
                        holding = [entry for entry in sources if text in (entry.text or "")]
                        for entry in holding:
                            yield Touch(step, may.ANYTHING if entry.layer else may.CONTENT)

    def _of_configurations(self, builder: Builder) -> Iterator[Touch]:
        """A transformer that has been told of a field in `spec.values`."""
        for owner, spec in self.tree.field_specs:
            path = may.spec_path(spec.get("path"))
            is_for_release = spec.get("kind") in (None, "HelmRelease")
            if owner != "varReference" and is_for_release and path[:2] == ("spec", "values"):
                file = next(file for node in self.tree.top.nodes for file in node.configurations)
                yield Touch(Step(_AT_THE_END, {}, Place(file), ""), may.INLINE, path[2:])


def _stops_inlining(touch: Touch, builder: Builder) -> bool:
    stack = builder.stack
    if touch.what not in (may.INLINE, may.HELD):
        return True
    if touch.what == may.HELD:  # some values may stay by reference in any case
        return any(touch.value in entry.json for entry in builder.results)
    if isinstance(touch.value, str):
        movable = (e for e in stack.entries if e is not stack.own or stack.was_read)
        return any(touch.value in entry.json for entry in movable)
    return not same(reach(stack.values(), touch.path), reach(stack.written, touch.path))
