"""Random stacks, judged by the real Flux before and after inlining.

`STACKS=3000 pytest -n 2 tests/test_differential.py` runs more of them.
"""

import os
import random

import pytest

from helm_inlay.model.errors import RunError
from support import flux
from support.fleets import Fleet, app, cluster_files, owner, variables
from support.harness import inlay_here, parse, secret, write
from support.release_values import changes
from support.stacks import (
    AWKWARD_VARIABLES,
    QUOTED,
    QUOTED_AND_STAYING,
    VARIABLES,
    make_case,
    outside_objects,
)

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


@pytest.mark.parametrize("is_known", [True, False], ids=["known", "from a Secret"])
def test_quoted_variables_give_the_same_values_inline(is_known, cluster, tmp_path):
    """There is a path for each value of the variable, with a release that has every spelling."""
    spellings = {f"k{n}": text for n, text in enumerate(QUOTED)}
    staying = {f"stays{n}": text for n, text in enumerate(QUOTED_AND_STAYING)}
    values = "".join(f"{key}: {text}\n" for key, text in (spellings | staying).items())
    values = values.replace(": \n", ":\n")
    names = {f"app{n}": value for n, value in enumerate(AWKWARD_VARIABLES)}
    hidden = {"substituteFrom": [{"kind": "Secret", "name": "settings"}]}
    settings = secret("settings", {"V": "hidden"}, namespace="flux-system")
    owners = [owner(n, postBuild=variables(V=v) if is_known else hidden) for n, v in names.items()]
    fleet = Fleet(tmp_path).commit(
        cluster_files(settings, *owners), *(app(name, values=values) for name in names)
    )
    fleet.build("--plain-secrets").ok()
    for name, value in names.items():
        assert fleet.spec_of(name, f"apps/{name}")["values"].keys() >= spellings.keys()
        applied = owner(name, postBuild=variables(V=value, _q="mine"))
        wanted, got = (
            flux.applied_values(cluster, parse(flux.build_path(root, applied).ok().out), name=name)
            for root in (fleet.root, fleet.out)
        )
        assert wanted != flux.REFUSED
        assert not list(changes(wanted, got)), repr(value)


@pytest.mark.parametrize("text", ['a: "${V}" \n', "a: ${V} # 😀\n", 'a: "${V}"'])
def test_a_text_that_flux_quotes_gives_the_same_values(text, cluster, tmp_path):
    applied = owner("app", postBuild=variables(V="a''b\\\\tc"))
    Fleet(tmp_path, cluster).check(cluster_files(applied), app("app", values=text))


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
