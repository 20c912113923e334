"""Seeded inputs for each parser of our own. `tests/fuzz.py` runs the same checks for longer."""

import random

import pytest

from support.properties import PROPERTIES


@pytest.mark.parametrize("check", PROPERTIES, ids=lambda check: check.__name__)
def test_the_property_holds(check):
    rng = random.Random(1)
    for _ in range(1500):
        text = "".join(rng.choices(PROPERTIES[check], k=rng.randint(1, 8)))
        try:
            check(text)
        except Exception as error:
            raise AssertionError(f"for {text!r}") from error
