"""Random stacks, judged by the real Flux before and after inlining.

`STACKS=3000 pytest -n 2 tests/test_differential.py` runs more of them.
"""

import os
import random

import pytest

from helm_inlay.model.errors import RunError
from support import flux
from support.harness import inlay_here, write
from support.stacks import VARIABLES, make_case, outside_objects

# Stacks that only a person can put in order. Anything else that Flux accepts must be accepted.
MAY_REFUSE = ("cannot be put above spec.values", "so it can only be a plain layer")
GROUP = 20  # stacks that one test must judge, out of at most half as many again


@pytest.mark.parametrize("group", range(int(os.environ.get("STACKS", "100")) // GROUP))
def test_the_chart_sees_the_same_values(group, cluster, tmp_path, monkeypatch):
    seeds, judged = range(group * GROUP * 3 // 2, (group + 1) * GROUP * 3 // 2), 0
    for seed in seeds:
        case = make_case(seed)
        (folder := tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(write(folder, case.files))
        if (judged := judged + is_judged(case, seed, cluster)) == GROUP:
            return
    pytest.fail(f"only {judged} of {len(seeds)} stacks compared anything")


def is_judged(case, seed, cluster):
    """False if Flux refuses the stack in every setting, so that there is nothing to compare."""
    rng, judged = random.Random(seed), False
    try:
        after, refusal = inlay_here(case.items, case.config).objects, ""
    except RunError as failure:
        after, refusal = None, str(failure)
    for value in rng.sample(VARIABLES, 2) if "$" in str(case) else [None]:
        variables = None if value is None else {"V": value}
        built_before = flux.build(flux.without_hashes(case.before), variables)
        built_after = after and flux.build(after, variables)
        for _ in range(2 if case.outside_refs else 1):
            outside = outside_objects(case, rng)
            wanted = flux.applied_values(cluster, built_before, outside)
            if wanted != flux.REFUSED and not any(reason in refusal for reason in MAY_REFUSE):
                assert not refusal, f"seed {seed}"
                got = flux.applied_values(cluster, built_after, outside)
                assert repr(got) == repr(wanted), f"seed {seed}"
                judged = True
    return judged
