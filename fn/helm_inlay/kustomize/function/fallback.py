"""This module decides where a release's layers go when a later step may still change its values.

The release's own `valuesFrom` entries then stay as they are. Each layer is either *kept* by
reference, as one more entry of that list, or *lifted* into `spec.values`. A kept layer is safe from
patches of `spec.values`, and a lifted layer is safe from patches of `valuesFrom`.

For example, a base runs the function with one layer, and an overlay patches the release afterwards:

    valuesFrom       [ConfigMap defaults]
    the layer        {replicas: 3}, with priority 1, which puts it above every reference
    the overlay      appends the Secret `passwords` to valuesFrom

We first try to keep the layer. But the overlay's Secret would come after it in the list, and could
override `replicas`. So we try to lift it. `spec.values` beats the whole list, whatever is appended,
so that form is right. Had the overlay also removed `spec.values.replicas`, neither form would be
right, and the run would fail with an error that names the patch.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.engine.entry import Entry, reach
from helm_inlay.engine.plan.later_change import LaterChange, values_with
from helm_inlay.engine.stack.builder import StackBuilder
from helm_inlay.kustomize.function.final_values_from import FinalValuesFrom
from helm_inlay.kustomize.model import step_effects as may
from helm_inlay.kustomize.model.step_effects import StepEffect
from helm_inlay.model.data import MISSING, Data, Map, get, leaves, to_json
from helm_inlay.model.dollars import any_verbatim, has_placeholder

_NONE_LIFTED = float("inf")


def fall_back(
    builder: StackBuilder, effects: list[StepEffect], references: FinalValuesFrom, reason: str
) -> LaterChange | StepEffect:
    """Return a form that is right whatever the effects do, or else an effect that prevents it.

    The forms are tried from that which lifts no layer to that which lifts the most.
    """
    if fatal := next((effect for effect in effects if _spoils_any_form(effect, builder)), None):
        return fatal
    objections = []
    for lowest_lifted in (_NONE_LIFTED, 2, 1, 0):
        form = _Form(builder, references, lowest_lifted)
        objections += [effect for effect in effects if form.is_spoilt_by(effect)][:1]
        if (
            form.values is not None
            and form.keeps_order()
            and not any(map(form.is_spoilt_by, effects))
        ):
            return LaterChange(reason, form.values, form.lifted)
    return (objections or effects)[0]


def _spoils_any_form(effect: StepEffect, builder: StackBuilder) -> bool:
    stack = builder.stack
    is_local = any(r.item and r.item.is_local_config for r in builder.references)
    if is_local or any_verbatim(stack.written) or builder.anchors:
        return True
    if not (builder.steps or builder.results):
        return False
    if effect.what == may.ANYTHING or any(layer.removes for layer in builder.provenances):
        return True
    # A layer that has read the values below it would have to be computed again.
    return stack.was_read and (effect.what != may.INLINE or _finds(effect, stack.written))


class _Form:
    """A form is one way to divide the layers.

    Those from the rank `lowest_lifted` upwards are `lifted`, and the others are `kept` by
    reference. The `upper` layers are those that must override the release's own `spec.values`.
    """

    def __init__(
        self, builder: StackBuilder, references: FinalValuesFrom, lowest_lifted: float
    ) -> None:
        self.stack = builder.stack
        self.references = references
        self.lifted = [layer for layer in builder.results if _rank(layer) >= lowest_lifted]
        self.kept = [layer for layer in builder.results if _rank(layer) < lowest_lifted]
        self.upper = [layer for layer in builder.results if _rank(layer) == 2]
        self.values = values_with(
            self.stack,
            [layer for layer in self.lifted if layer not in self.upper],
            [layer for layer in self.lifted if layer in self.upper],
        )

    def keeps_order(self) -> bool:
        """Say whether Flux's merge still gives the same values.

        Lifting or keeping a layer may move it past other entries. That is harmless only if it
        shares no key with them.
        """
        sunk = [layer for layer in self.upper if layer in self.kept]
        if any(_meet(layer.data, self.stack.written) for layer in sunk):
            return False
        if not (moved := self.lifted + sunk):
            return True
        if (lists := self.references.possible_lists) is None:
            return False
        listed = [ref for entries in lists for ref in entries]
        for layer in moved:
            others = [each.ref.fields for each in self.kept if each.ref and each is not layer]
            if any(_may_write_into_inline(ref, layer) for ref in (*listed, *others)):
                return False
        above = [ref for entries in lists for ref in self._above_layers(entries)]
        return not any(_may_set(ref, e) for e in self.lifted if _rank(e) == 0 for ref in above)

    def is_spoilt_by(self, effect: StepEffect) -> bool:
        """Say whether the later step may give other values than if it had run before us."""
        ranks = {_rank(layer) for layer in self.kept}
        if effect.what == may.VALUES:
            return any(self._is_disturbed(layer, effect) for layer in {*self.lifted, *self.upper})
        if effect.what == may.INLINE:
            return any(_finds(effect, layer.data) for layer in self.lifted)
        if effect.what == may.HELD:
            return any(_finds(effect, layer.text or layer.data) for layer in self.kept)
        if effect.what == may.LAYERS:
            # That run puts its layers after the last ConfigMap, and must find ours up to there.
            return bool(self.lifted or ranks - {0} or any(e.unread for e in self.kept))
        if effect.what == may.REFERENCES:
            return bool(ranks) and max(ranks) > self._highest_rank_below(effect)
        if effect.what == may.STANDING:
            return 0 in ranks
        return False

    def _above_layers(self, entries: list[Map]) -> Iterator[Map]:
        """Yield the entries that may stand above the layers of priority 0."""
        for ref in reversed(entries):
            if self.references.is_config_map_of_the_build(ref):
                return
            yield ref

    def _highest_rank_below(self, edit: StepEffect) -> float:
        """Return the highest rank of the layers that belong below an entry that a patch appends.

        Any other edit of `valuesFrom` may disturb every kept layer, so the result is then below all
        ranks.
        """
        if edit.path != ("-",) or self.references.possible_lists is None:
            return -_NONE_LIFTED
        return 0 if self.references.is_config_map_of_the_build(edit.value) is False else -1

    def _is_disturbed(self, layer: Entry, effect: StepEffect) -> bool:
        """Say whether a change to `spec.values` has another result now that the layer has moved."""
        if reach(layer.data, effect.path[:1]) is MISSING:
            return False
        found = [reach(data, effect.path) for data in (layer.data, self.values or {})]
        if layer in self.upper:
            return found[0] is not MISSING or not _leads_through_maps(self.stack.written, effect)
        # A merge patch gives a scalar the quotes of the one that it replaces, and so its type.
        overrides = type(effect.value) in (bool, int, float) or isinstance(effect.value, str)
        if not _leads_through_maps(self.values, effect):
            return True
        return found[0] is not MISSING and not (
            overrides and all(old is MISSING or _is_alike(old, effect.value) for old in found)
        )


def _rank(layer: Entry) -> int:
    """Return where a layer's priority puts it.

    -1 is below the references, 0 among them, 1 above them, and 2 above `spec.values` too.
    """
    return max(-1, min(layer.layer.priority if layer.layer else 0, 2))


def _finds(effect: StepEffect, data: Data) -> bool:
    """Say whether the data has the text or the path that the effect looks for."""
    if isinstance(effect.value, str):
        return effect.value in (data if isinstance(data, str) else _text_of(data))
    return reach(data, effect.path) is not MISSING


def _text_of(data: Data) -> str:
    try:
        return to_json(data)
    except TypeError:  # Of an unread layer, only the shape is known.
        return ""


def _meet(layer: Data, values: Map) -> bool:
    return any(reach(values, path) is not MISSING for path, _ in leaves(layer))


def _leads_through_maps(values: Data, effect: StepEffect) -> bool:
    parents = (get(values, effect.path[:depth]) for depth in range(len(effect.path)))
    return all(parent is MISSING or isinstance(parent, dict) for parent in parents)


def _is_alike(old: Data, new: Data) -> bool:
    if isinstance(new, str):
        return not has_placeholder(new) and (old is None or isinstance(old, str))
    return not isinstance(old, str | dict | list)


def _may_set(ref: Map, layer: Entry) -> bool:
    """Say whether a reference may set something at one of the layer's top-level keys."""
    key = re.match(r"([\w-]+)(?:[.\[]|$)", str(ref.get("targetPath") or ""))
    return not key or reach(layer.data, (key[1],)) is not MISSING


def _may_write_into_inline(ref: Map, layer: Entry) -> bool:
    """Say whether a reference may overwrite the layer's values even in `spec.values`.

    Flux lets a `targetPath` below the top level write into the maps of `spec.values` themselves.
    """
    return not re.fullmatch(r"[\w-]*", str(ref.get("targetPath") or "")) and _may_set(ref, layer)
