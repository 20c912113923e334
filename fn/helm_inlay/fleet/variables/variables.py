"""This holds the variables of one Flux Kustomization, as far as the repository gives them."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from helm_inlay.engine.specs.short_forms import with_short_forms, without_short_forms
from helm_inlay.expr.envsubst import fill_known, names_in, substitute
from helm_inlay.expr.envsubst_syntax import parse
from helm_inlay.fleet.variables.pending_text import (
    PLACEHOLDER,
    pending_text,
    variables_at,
    with_pending,
)
from helm_inlay.krm.item import Item
from helm_inlay.model.data import Data, Map, map_strings, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.model.location import Location
from helm_inlay.model.target_cluster import TargetCluster
from helm_inlay.model.trace import Variable
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.load import ValuesReader

# While an object is parsed, this stands between the `$` and the `{` of each unknown expression.
_MARK = "_helm_inlay_pending_"
_MAY_BE_MARKED = re.compile(rf"\$({_MARK})?\{{#?(\w+)")


class VariableSetting(NamedTuple):
    """A setting is the value of one variable, which is None if it is not known.

    `doubt` names an object that may override the value in the cluster.
    """

    value: str | None
    locate: Callable[[], Location]
    doubt: str = ""
    draft: str = ""  # This is its text, if it is unknown only because of other variables in it.
    others: tuple[Variable, ...] = ()  # `Variable` explains these.


class Substituted(NamedTuple):
    """This is an object after Flux's substitution, in which `unknown` variables stay as written."""

    item: Item
    unknown: frozenset[str] = frozenset()

    def is_unknown(self, value: Data) -> bool:
        return bool(self.unknown) and not self.unknown.isdisjoint(names_in(to_json(value)))


class Variables:
    """These are the `postBuild` variables of one Kustomization.

    A variable may be known, unknown (it comes from a Secret, say), or doubted: the repository gives
    a value, but a later entry of `substituteFrom`, which only the cluster has, may override it.
    """

    def __init__(self) -> None:
        self.settings: dict[str, VariableSetting] = {}
        # These name the objects that only the cluster has, and that may set any variable.
        self._outsiders: list[str] = []
        # A parent fills these unknown variables into the Kustomization's own fields, such as its
        # patches. So they get into its objects, whether or not it substitutes itself.
        self.inherited: dict[str, Variable] = {}
        self.is_always_on = False
        self.is_surely_on = False  # An `outside` object alone may turn out to have no variable.

    @property
    def outside(self) -> str:
        """The last of the objects that only the cluster has, if there is one."""
        return self._outsiders[-1] if self._outsiders else ""

    @property
    def is_on(self) -> bool:
        """Whether Flux substitutes at all. By default it does not if there is no variable."""
        return bool(self.settings or self.outside or self.is_always_on)

    @property
    def has_doubts(self) -> bool:
        return any(setting.doubt for setting in self.settings.values())

    def define(self, name: str, setting: VariableSetting) -> None:
        value = setting.value and setting.value.replace("\n", "")
        self.settings[name] = setting._replace(value=value)

    def add_outside(self, label: str) -> None:
        """Add an object whose keys are not known. It may override every variable so far."""
        self._outsiders.append(label)
        for name, setting in self.settings.items():
            is_further = setting.doubt and setting.value is None
            others = (*setting.others, _held_by(label, name)) if is_further else setting.others
            self.settings[name] = setting._replace(doubt=setting.doubt or label, others=others)

    def effect_of(self, name: str) -> tuple[str | None, str]:
        """Return a variable's value, or None if it is unknown, and what may override it."""
        setting = self.settings.get(name)
        return (setting.value, setting.doubt) if setting else (None if self.outside else "", "")

    def for_specs(self, cluster: str, kube_config: str, doubt: str = "") -> TargetCluster:
        """Return what the specs of the Kustomization's path may know of their cluster.

        `doubt` names an object that may override any variable, or set others.
        """
        sure = {name: None if s.doubt or doubt else s.value for name, s in self.settings.items()}
        outside = doubt or self.outside
        return TargetCluster(
            cluster,
            kube_config,
            sure,
            partial(fill_known, variables=sure, may_have_more=bool(outside)),
            is_substituted=self.is_surely_on and not doubt,
            outside=outside,
        )

    def apply(self, item: Item, *, surely: bool = False) -> Substituted:
        """Substitute in an object as Flux does. With `surely`, doubted values are unknown.

        Flux never gets a release's short forms, so they stay as they are written.
        """
        if not self.is_on or "$" not in _text_of(item) or not item.is_substituted_by_flux:
            return Substituted(item)
        unknown: set[str] = set()
        data = _filled(item, lambda text: self._fill(text, unknown, surely))
        substituted = Item(map_strings(data, str.__str__))
        substituted.is_ignored = item.is_ignored
        return Substituted(substituted, frozenset(unknown))

    def with_pending(self, raw: Item, shown: Substituted) -> Map:
        """Return what `apply` has made of `raw`, with a `PendingText` for each unknown text."""
        if shown.unknown:
            data: Map = map_strings(_filled(raw, self._fill_and_mark), self._without_marks)
        else:
            data = with_pending(shown.item.data, self.inherited if shown.item is raw else {})
        return data

    def check(self, item: Item) -> None:
        """Raise the error of an expression in the object that Flux cannot evaluate."""
        if "${" in item.text and item.is_substituted_by_flux:
            rest = without_short_forms(item)
            self.text(rest.text or dump(rest.data))

    def text(self, text: str) -> tuple[str, bool]:
        """Return the text after substitution, and whether all of its variables are known."""
        unknown: set[str] = set()
        return (self._fill(text, unknown, False) if self.is_on else text), not unknown

    def used_in(self, text: str) -> list[Variable]:
        places = ((name, len(dollars) % 2 == 1) for dollars, name in PLACEHOLDER.findall(text))
        return variables_at(places, self.variable) if self.is_on else []

    def variable(self, name: str) -> Variable:
        value, doubt = self.effect_of(name)
        if setting := self.settings.get(name):
            return Variable(name, value, setting.locate(), doubt, setting.draft, setting.others)
        others = tuple(_held_by(label, name) for label in reversed(self._outsiders[:-1]))
        return Variable(name, value, Location(self.outside), doubt, others=others)

    def drafted(self, text: str) -> str:
        """Replace each unknown variable in a substituted text by its `draft`, if it has one."""
        for name in names_in(text):
            if (setting := self.settings.get(name)) and setting.draft:
                text = text.replace(f"${{{name}}}", setting.draft)
        return text

    def _fill(self, text: str, unknown: set[str], surely: bool) -> str:
        def lookup(name: str) -> str | None:
            value, doubt = self.effect_of(name)
            if value is None or (surely and doubt):
                unknown.add(name)
                return None
            return value

        return substitute(text, lookup)

    def _fill_and_mark(self, text: str) -> str:
        parts = []
        for part in parse(text):
            if isinstance(part, str):
                parts.append(part)
            else:
                filled, is_known = self.text(text[part.start : part.end])
                parts.append(filled if is_known else filled.replace("${", f"${_MARK}{{"))
        return "".join(parts)

    def _without_marks(self, text: str) -> str:
        places = ((name, bool(mark)) for mark, name in _MAY_BE_MARKED.findall(text))
        return pending_text(text.replace(_MARK, ""), variables_at(places, self.variable))


def _held_by(label: str, name: str) -> Variable:
    return Variable(name, None, Location(label), "")


def _filled(item: Item, fill: Callable[[str], str]) -> Data:
    """Substitute in an object's text with `fill`, and parse the result."""
    rest = without_short_forms(item)
    try:
        data = next(ValuesReader(fill(_text_of(rest)), "").documents())
    except InlayError as error:
        raise InlayError(
            f"Flux cannot substitute variables in {item.label}: {error.reason}",
            remedy="write $${ for a literal ${, and quote a value that YAML would misread",
        ) from None
    return data if rest is item else with_short_forms(data, item.data)


def _text_of(item: Item) -> str:
    return item.text if item.text and not item.changed else dump(item.data)
