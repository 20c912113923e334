"""`explain` and `diff` on random fleets and random edits, against the real Flux.

VIEW_SEEDS=FIRST:END runs other seeds.
"""

import json
import os
import re
import shutil

from support import flux
from support.edited_fleets import Fleet
from support.harness import commit, run, write
from support.release_values import leaves
from support.same_fleet import Deployed, RefusedError

SEEDS = range(*map(int, os.environ.get("VIEW_SEEDS", "0:3").split(":")))
EDITS = 2


def replace_files(folder, files):
    for child in folder.iterdir() if folder.exists() else ():
        if child.name != ".git":
            shutil.rmtree(child) if child.is_dir() else child.unlink()
    return write(folder, files)


def by_flux(server, fleet, folder):
    """Each release's values by path, or None if Flux refuses any."""
    replace_files(folder, fleet.files(for_flux=True))
    found = {}
    for cluster in fleet.clusters:
        try:
            deployed = Deployed(folder, cluster)
        except RefusedError:
            return None
        for name in deployed.releases():
            if (values := deployed.chart_values(server, name)) == flux.REFUSED:
                return None
            paths = {".".join(path): json.loads(leaf) for path, leaf in leaves(values).items()}
            found[cluster, name.removeprefix("HelmRelease ")] = paths
    return found


def exact(value):
    """With `true` other than 1, and 1000.0 the same as 1000."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float), sort_keys=True)


def line_at(folder, source):
    file, _, number = source.rpartition(":")
    assert number.isdigit(), source
    return (folder / file).read_text().split("\n")[int(number) - 1]


def check_place(folder, row):
    line, key = line_at(folder, row["source"]), row["path"].rpartition(".")[2]
    variables = row.get("variables", [])
    is_made = any(f"${{{variable['name']}" in line for variable in variables)
    assert re.search(rf"\b{key}\b", line) or is_made, (row, line)
    if re.fullmatch(r"v\d{4,}", str(row["value"])):
        assert row["value"] in line, (row, line)
    if re.search(r"(?<!\$)\$\{V", line) and "${" not in str(row["value"]):
        assert variables, (row, line)
    for variable in (variable for variable in variables if variable["source"]):
        line = line_at(folder, variable["source"])
        assert line.strip().startswith(f"{variable['name']}: "), (variable, line)


def check_explain(folder, want):
    got = {}
    for release in run("helm-inlay", "explain", "-o", "json", cwd=folder).ok().json["releases"]:
        assert not release["unread"], release
        name = f"{release['namespace']}/{release['name']}"
        got[release["cluster"], name] = {row["path"]: row["value"] for row in release["values"]}
        for row in release["values"]:
            check_place(folder, row)
    assert got.keys() == want.keys()
    for key, values in want.items():
        assert exact(got[key]) == exact(values), key


def difference(old, new):
    found = {}
    for key in {*old, *new}:
        before, after = ({p: exact(v) for p, v in side.get(key, {}).items()} for side in (old, new))
        paths = [path for path in {*before, *after} if before.get(path) != after.get(path)]
        kind = "added" if key not in old else "removed" if key not in new else "changed"
        if paths:
            found[key] = kind, {path: (before.get(path), after.get(path)) for path in paths}
    return found


def check_diff(folder, want):
    done = run("helm-inlay", "diff", "--values", "-o", "json", cwd=folder)
    assert done.code == bool(want), done.err + done.out
    assert want == {
        (release["cluster"], release["release"]): (
            release["change"],
            {
                change["path"]: tuple(
                    change[s] and exact(change[s]["value"]) for s in ("old", "new")
                )
                for change in release["values"]
            },
        )
        for release in done.json["releases"]
    }


def judge(server, seed, scratch):
    """Whether each edit changed anything, for those that Flux could judge."""
    fleet, folder, before, verdicts = Fleet(seed), scratch / "repository", None, []
    for _ in range(EDITS + 1):
        now = by_flux(server, fleet, scratch / "plain")
        replace_files(folder, fleet.files())
        if now and before:
            check_diff(folder, changed := difference(before, now))
            verdicts.append(bool(changed))
        commit(folder)
        if now:
            check_explain(folder, now)
        before = now
        fleet.edit()
    return verdicts


def test_explain_gives_the_values_of_flux_and_diff_their_difference(cluster, tmp_path):
    verdicts = [v for seed in SEEDS for v in judge(cluster, seed, tmp_path / f"seed-{seed}")]
    assert len(verdicts) >= 0.6 * EDITS * len(SEEDS)
    assert sum(verdicts) >= len(verdicts) / 3
