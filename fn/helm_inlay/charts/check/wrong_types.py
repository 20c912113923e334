"""This finds the values whose type changes their meaning, though Helm and the API server take them.

The text `"false"` is true to a template's `if`. A tag written `1.20` is the number 1.2, and one
written `20240131` is printed as `2.0240131e+07`. Each is a fault only if the value of the right
type renders differently.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from helm_inlay.charts.check import value_variants
from helm_inlay.charts.check.spelt_numbers import is_naming_number
from helm_inlay.charts.check.trials import Trials
from helm_inlay.charts.render.helm import HelmOutput, Renderer
from helm_inlay.charts.render.install import Fault
from helm_inlay.charts.templates.reads import KeysRead, KeyUse
from helm_inlay.model.data import Data, KeyPath, Map, get, leaves

_TEXT = 'the chart expects a boolean, and does not take the text "false" for false'
_NUMBER = "YAML makes a number of this, which the chart does not print as it is written; quote it"
_FIRST_WITH_EXPONENT = 1_000_000


def wrong_types(
    render: Renderer, usual: HelmOutput, defaults: Map, reads: KeysRead
) -> Iterator[Fault]:
    install = render.install
    trials = Trials(install.values, render, usual, without_quotes_and_checksums)
    for path, value in leaves(install.values):
        default = get(defaults, path)
        if install.may_differ(path):
            continue
        if isinstance(default, bool) and isinstance(value, str) and value.lower() == "false":
            if reads.gave_up or reads.has(KeyUse.TESTED, path):
                right = render(value_variants.replaced(install.values, path, False))
                if right.succeeded and not trials.is_usual(right):
                    yield Fault("type", path, _TEXT)
        elif not isinstance(default, int | float) and (text := _lost(path, value, install.spelt)):
            right = render(value_variants.replaced(install.values, path, text))
            if right.succeeded and right.text.count(text) > usual.text.count(text):
                yield Fault("type", path, _NUMBER)


def _lost(path: KeyPath, value: Data, spelt: Mapping[KeyPath, str]) -> str:
    """Return how a number is written, if that matters and Helm may print it in another way."""
    if not is_naming_number(path, value):
        return ""
    return spelt.get(path) or (str(value) if value >= _FIRST_WITH_EXPONENT else "")


def without_quotes_and_checksums(text: str) -> str:
    return re.sub(r"""["'\\]|\b[0-9a-f]{32,}\b""", "", text).lower()
