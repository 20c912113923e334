"""The commands over a whole repository, beside Flux's own recursive build."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import fleet_inputs
import inputs
from support import flux, same_fleet, servers
from support.harness import KUSTOMIZE, git, parse, run, write
from timing import race, table, times

INLAY = ["helm-inlay"]
MARKER = "benchmarkMarker"


def fleet(folder, options):
    with servers.api_server(_made(folder / "server")) as server:
        repository = fleet_inputs.fleet(folder / "generated")
        _beside_flux("A generated fleet", repository, "clusters/c0", [], server)
        for given in options.repository:
            path, cluster, *sources = given.split(":")
            copy = shutil.copytree(path, folder / "given" / Path(path).name, symlinks=True)
            _beside_flux(f"{copy.name}, {cluster}", copy, cluster, sources, server)
    _growth(folder)
    _one_directory(folder / "one")


def _made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _beside_flux(title, repository, cluster, sources, server):
    scratch, own = (
        _made(repository.with_name(f"{repository.name}-scratch")),
        ["flux-system/flux-system", *sources],
    )
    write(
        scratch,
        {
            "root.yaml": flux.kustomization(
                "flux-system", f"./{cluster}", ("GitRepository", "flux-system")
            )
        },
    )
    local = ",".join(f"GitRepository/{source}={repository}" for source in own)
    theirs = ["flux", "build", "kustomization", "flux-system", "--recursive", "--dry-run"]
    theirs += [
        "--path",
        repository / cluster,
        "--kustomization-file",
        scratch / "root.yaml",
        "--local-sources",
        local,
    ]
    out = scratch / "out"
    build = [*INLAY, "build", "--flux", repository / cluster, "-o", out]
    summary = run(*build).ok().err.splitlines()[-1].removeprefix("helm-inlay: ")
    assert same_fleet.differences(server, repository, out, cluster, sources) == []
    has_peer = _give_other_sources(theirs, _made(scratch / "other"))
    release, file, line = _a_release(repository, cluster)
    name = f"{release['namespace']}/{release['name']}"
    explain = [*INLAY, "explain", repository, name, "-o", "json"]
    fresh = ["sh", "-c", 'exec "$@" "$0-$$"', out, *build[:-1]]  # into a new directory each time
    built, explained, *peer = race(scratch, fresh, explain, *[theirs] * has_peer)
    _edit(repository / file, line)
    (diffed,) = race(scratch, [*INLAY, "diff", repository, "-o", "json"], codes=(1,))
    changes = {
        (r["release"], v["path"])
        for r in json.loads(diffed.output)["releases"]
        for v in r["values"]
    }
    assert {path.rpartition(".")[2] for _, path in changes} == {MARKER} and name in dict(changes)
    if peer:
        before, after = _values(peer[0].output), _values(run(*theirs).ok().out)
        assert {key for key in after if after[key] != before[key]} <= set(dict(changes))
        assert before[name] == _nested(release["values"]) != after[name]
    git(repository, "checkout", "--", file)

    def against(ours, builds=1):
        return f"{builds * peer[0].seconds / ours.seconds:.2f}x" if peer else "Flux cannot"

    table(
        f"{title}: {summary}",
        ["Command", "Time", "Memory", "Against Flux"],
        [
            *(("`flux build --recursive`", t, f"{t.megabytes:.0f} MB", "") for t in peer),
            ("`build --flux -o`", built, f"{built.megabytes:.0f} MB", against(built)),
            (
                "`diff`, one file (two builds)",
                diffed,
                f"{diffed.megabytes:.0f} MB",
                against(diffed, 2),
            ),
            (
                "`explain`, one release",
                explained,
                f"{explained.megabytes:.0f} MB",
                against(explained),
            ),
        ],
    )


def _give_other_sources(command, folder):
    """Flux's recursive build needs every source, so another repository's is an empty directory.

    Returns whether it then succeeds. It reads no substituteFrom, which some repositories need.
    """
    said = []
    while (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        if done.stderr in said:
            return False
        said.append(done.stderr)
        if source := re.search(r"cannot get local path for (\S+)", done.stderr):
            command[-1] += f",{source[1]}={folder}"
        elif path := re.search(rf"{re.escape(str(folder))}/([\w./-]+)", done.stderr):
            (folder / path[1]).mkdir(parents=True, exist_ok=True)
    return True


def _a_release(repository, cluster):
    """One whose values Flux's dry run can give too, and a line of them to put a key before."""
    releases = run(*INLAY, "explain", repository / cluster, "-o", "json").ok().json["releases"]
    for release in releases[len(releases) // 2 :] + releases:
        rows = release["values"]
        is_own = all(
            row["source"].rpartition(":")[0] == rows[0]["source"].rpartition(":")[0] for row in rows
        )
        in_place = all(
            v["value"] and not v["doubt"] and "ks.yaml" in v["source"]
            for row in rows
            for v in row.get("variables", ())
        )
        if rows and is_own and in_place and not release["unread"]:
            file, _, line = rows[0]["source"].rpartition(":")
            if "kind: HelmRelease" in (repository / file).read_text():
                return release, file, int(line)
    raise SystemExit("no release has only inline values")


def _edit(file, line):
    lines = file.read_text().splitlines(keepends=True)
    lines.insert(line - 1, f"{re.match(' *', lines[line - 1])[0]}{MARKER}: 1\n")
    file.write_text("".join(lines))


def _values(output):
    releases = (item for item in parse(output) if item["kind"] == "HelmRelease")
    return {"{namespace}/{name}".format(**r["metadata"]): r["spec"].get("values") for r in releases}


def _nested(rows):
    values = {}
    for row in rows:
        *parents, last = (
            re.sub(r"\\(.)", r"\1", key) for key in re.findall(r"(?:\\.|[^.])+", row["path"])
        )
        parent = values
        for key in parents:
            parent = parent.setdefault(key, {})
        parent[last] = row["value"]
    return values


def _growth(folder):
    shapes = {
        "179 paths": {},
        "1,790 paths": {"paths": 1790},
        "10 clusters that share 179 paths": {"clusters": 10},
    }
    roots = [
        fleet_inputs.fleet(folder / f"shape-{n}", **shape)
        for n, shape in enumerate(shapes.values())
    ]
    scratch = _made(folder / "growth")
    for root in roots:
        _edit(root / "apps/group-0/app-00000/app/release.yaml", 10)
    commands = {
        "`build --flux`": lambda root: [*INLAY, "build", "--flux", root / "clusters"],
        "`diff`": lambda root: [*INLAY, "diff", root],
        "`explain`": lambda root: [*INLAY, "explain", root, "app-00001"],
    }

    def row(title):
        base, *others = race(
            scratch, *map(commands[title], roots), codes=(int("diff" in title),), runs=3
        )
        grown = (
            f"{t} ({times(t, base)}), {t.megabytes:.0f} MB ({t.megabytes / base.megabytes:.1f}x)"
            for t in others
        )
        return title, f"{base}, {base.megabytes:.0f} MB", *grown

    table("Growth of a fleet", ["Command", *shapes], map(row, commands))


def _one_directory(folder):
    inputs.kustomizations(_made(folder), 1)
    git(folder, "init", "-q")
    ours, plain = race(folder, [*INLAY, "build", "inlay"], [*KUSTOMIZE, "inlay"])
    assert parse(ours.output) == parse(plain.output)
    table(
        "One directory with one release",
        ["`helm-inlay build`", "`kustomize build` with the function"],
        [(ours, f"{plain} ({times(plain, ours)})")],
    )
