"""The rule for plain kustomize: inline only what nothing can change afterwards."""

from __future__ import annotations

from collections.abc import Iterator

from helm_inlay.engine.stack.build import Builder
from helm_inlay.engine.stack.entry import reach
from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize import touches as may
from helm_inlay.hosts.kustomize.outlook import Outlook
from helm_inlay.hosts.kustomize.steps import Place, Step
from helm_inlay.hosts.kustomize.touches import Touch, Touches
from helm_inlay.model.data import MISSING, Map, get, leaves, same, to_json
from helm_inlay.model.dollars import any_verbatim
from helm_inlay.model.errors import InlayError

_OF_LAYERS = "what a layer reads or makes"
_ON_INLINE = "values that go inline"


class Obstacles:
    def __init__(self, outlook: Outlook) -> None:
        self.outlook = outlook
        self.tree = outlook.tree
        # Whoever lists another function right after this one wants it to see the inline values.
        self.touches = Touches(
            [[step for step in future if not self._is_chosen(step)] for future in outlook.futures]
        )

    def of(self, builder: Builder) -> str:
        """Why nothing may go inline. An error if the layers cannot stay by reference either."""
        if not (builder.lower or builder.upper):
            return ""
        found = [*self._by_steps(builder), *self._at_the_end(builder)]
        if not found:
            return ""
        if fatal := next((touch for touch in found if _is_fatal(touch, builder)), None):
            raise self.error(fatal.step, "its values or their sources")
        return (
            f"{self.tree.places.where(found[0].step.place)} may yet change them; "
            f"{self._remedy(found[0].step)}"
        )

    def error(self, step: Step, subject: str) -> InlayError:
        return InlayError(
            f"this may change {subject} after the function has run",
            self.tree.places.where(step.place),
            remedy=self._remedy(step),
        )

    def _remedy(self, step: Step) -> str:
        if step.kind == _AT_THE_END:
            return "use `helm-inlay build`, which inlines after it"
        return (
            f"list the function last in {self.tree.name(self.tree.top.file)}, or use `helm-inlay "
            "build`"
        )

    def _is_chosen(self, step: Step) -> bool:
        return step.kind == kinds.FOREIGN and step.directory == self.outlook.node.directory

    def _by_steps(self, builder: Builder) -> Iterator[Touch]:
        if not self.touches.steps:
            return
        release, stack, catalog = builder.release.item, builder.stack, builder.catalog
        has_containers = any('ontainers"' in entry.json for entry in stack.entries)
        yield from self.touches.of_release(release, has_containers=has_containers)
        for item in {entry.item for entry in stack.entries if entry.item}:
            yield from self.touches.of_object(item.kind, "", item.names)
        for reference in builder.references:
            names = reference.item.names if reference.item else [reference.ref["name"]]
            for touch in self.touches.of_object(reference.ref["kind"], "", names):
                # One that an overlay supplies would move the layers' place among the references.
                yield (
                    touch if reference.item or not builder.steps else Touch(touch.step, _OF_LAYERS)
                )
        holder = f"{release.name}-inlay"
        others = [(kind, "", [holder]) for kind in ("ConfigMap", "Secret")]
        if any(
            step.layer.object_ or step.layer.source_ref or step.scope.objects
            for step in builder.steps
        ):
            others += [(item.kind, item.group, item.names) for item in catalog.consumed]
            others += [
                (kind, "", [name]) for name in catalog.missed for kind in ("ConfigMap", "Secret")
            ]
            for name in catalog.missed:
                if file := self.named_elsewhere(name):
                    yield Touch(Step(kinds.GENERATOR, {}, Place(file), ""), _OF_LAYERS)
        for other in others:
            yield from (Touch(touch.step, _OF_LAYERS) for touch in self.touches.of_object(*other))

    def _at_the_end(self, builder: Builder) -> Iterator[Touch]:
        """`vars` and `configurations`, which act after every function."""
        stack = builder.stack
        for node in self.tree.top.nodes:
            for index, variable in enumerate(kinds.listed(node.listing, "vars")):
                step = Step(_AT_THE_END, {}, Place(node.file, ("vars", index)), node.directory)
                texts = [
                    f"{entry.json} {entry.text}"
                    for entry in stack.entries
                    if entry is not stack.own
                ]
                read = [name for entry in stack.entries if entry.item for name in entry.item.names]
                if get(variable, ("objref", "name")) in read or any(
                    f"$({get(variable, ('name',))})" in text or "$$" in text for text in texts
                ):
                    yield Touch(step, _ON_INLINE)
                elif str(get(variable, ("fieldref",))).count("spec.values"):
                    yield Touch(step, may.ANY_VALUE)
        for owner, spec in self.tree.field_specs:
            if owner != "varReference" and _reaches_inline(spec, builder):
                file = next(file for node in self.tree.top.nodes for file in node.configurations)
                yield Touch(Step(_AT_THE_END, {}, Place(file), ""), _ON_INLINE)

    def named_elsewhere(self, name: str) -> str:
        """A file of the build that this run does not see, and that may name the object."""
        seen = set(self.outlook.node.nodes)
        for node in self.tree.top.nodes:
            if any(
                s.kind == kinds.GENERATOR and s.data.get("name") == name for s in node.generating
            ):
                seen.update(node.nodes if self.outlook.node not in node.nodes else ())
        for node in self.tree.top.nodes:
            for file in sorted(node.paths) if node not in seen else ():
                if file != node.file and name in self.tree.inputs.text(file):
                    return file
            patches = [s.text for s in node.transforming if node not in seen]
            if name in to_json(patches) or (node.remote and node not in seen):
                return node.file
        return ""


_AT_THE_END = "at the end"


def _reaches_inline(spec: Map, builder: Builder) -> bool:
    path = tuple(step.removesuffix("[]") for step in str(spec.get("path")).split("/"))
    if path[:2] != ("spec", "values") or spec.get("kind") not in (None, "HelmRelease"):
        return False
    return not same(reach(builder.stack.values(), path[2:]), reach(builder.stack.written, path[2:]))


def _is_fatal(touch: Touch, builder: Builder) -> bool:
    """Whether the release would be wrong even with all of its values by reference."""
    stack, layers = builder.stack, builder.provenances
    if any(r.item and r.item.is_local_config for r in builder.references) or any_verbatim(
        stack.written
    ):
        return True
    if not layers:
        return False
    if touch.what in (may.REFERENCES, may.NAME, may.TREATMENT, _OF_LAYERS):
        return True
    if builder.anchors or any(layer.removes for layer in layers):
        return True
    if stack.was_read and touch.what != _ON_INLINE:
        return True
    if touch.what in (may.ADDS_SECRET, may.LAYERS) and any(layer.priority > 0 for layer in layers):
        return True
    # A layer above `spec.values` can stand below it only where the two never meet.
    upper = [entry for entry in builder.results if entry.layer and entry.layer.priority > 1]
    paths = [path for layer in upper for path, _ in leaves(layer.data)]
    if upper and any(reference.ref.get("targetPath") for reference in builder.references):
        return True
    return any(
        reach(stack.written, path) is not MISSING
        or (touch.what == may.ANY_VALUE and (not path or touch.key in (None, path[0])))
        for path in paths
    )
