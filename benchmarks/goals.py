"""The commands over whole repositories, each as a ratio to what people would run instead."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import fleet_inputs
from cached_releases import CachedReleases
from helm_inlay.files.cache_home import cache_home
from helm_inlay.yamlio.dump import dump
from support import flux, same_fleet, servers
from support.harness import commit, git, parse, run, to_yaml, write
from timing import race, table

INLAY = ["helm-inlay"]
MARKER = "benchmarkMarker"
GOALS = {
    "`build --flux`": 1.5,
    "`diff`": 5,
    "`explain`": 3,
    "`check`, first": 1,
    "`check`, again": 4,
    "`check`, one change": 4,
    "`diff --charts`": 10,
}


def goals(folder, options):
    """Each comparison gives our time and the peer's, or nothing if the peer cannot do the work."""
    if options.charts_from:
        shutil.copytree(options.charts_from, cache_home())
    repositories = [] if options.repository else [Repository.generated(folder)]
    repositories += (Repository.copied(given, folder) for given in options.repository)
    (folder / "server").mkdir()
    measured = {}
    with servers.api_server(folder / "server") as server:
        for one in repositories:
            measured[one] = beside_flux(one, server) | beside_helm(one, options.flux_local)
            print(f"{one.title} is timed", file=sys.stderr)

    def rows(show):
        for one, pairs in measured.items():
            yield one.title, *(show(*pairs[name]) if name in pairs else "" for name in GOALS)

    header = ["Repository", *GOALS]
    goal = ["Goal", *(f"{ratio}x" for ratio in GOALS.values())]
    table("Times as fast as the peer", header, [goal, *rows(lambda a, b: f"{b / a:.1f}x")])
    table("Our seconds, and the peer's", header, rows(lambda a, b: f"{a:.2f} / {b:.2f}"))


class Repository:
    """A clone that may be changed. `sources` are further Flux sources that stand for it."""

    def __init__(self, root, cluster, sources=()):
        self.root, self.cluster, self.sources = root, cluster, list(sources)
        self.title = root.name
        self.scratch = root.with_name(f"{root.name}-scratch")
        self.scratch.mkdir()

    @classmethod
    def generated(cls, folder):
        return cls(fleet_inputs.fleet(folder / "generated", with_chart=True), "clusters/c0")

    @classmethod
    def copied(cls, given, folder):
        path, cluster, *sources = given.split(":")
        copy = shutil.copytree(path, folder / "given" / Path(path).name, symlinks=True)
        git(copy, "config", "gc.auto", "0")  # It would go on in the background.
        commit(copy)
        return cls(copy, cluster, sources)

    def command(self, name, *arguments):
        """The peers work on one cluster, and so do we."""
        return [*INLAY, name, self.root / self.cluster, *arguments]

    def a_release(self, among=None):
        """One whose values are all in one file, and a line of them to put a key before.

        Without `among`, its variables are ones that Flux's dry run knows too.
        """
        releases = json.loads(run(*self.command("explain", "-o", "json")).out)["releases"]
        for release in releases[len(releases) // 2 :] + releases:
            rows, name = release["values"], f"{release['namespace']}/{release['name']}"
            places = [row["source"].rpartition(":") for row in rows]
            in_place = all(
                v["value"] and not v["doubt"] and "ks.yaml" in v["source"]
                for row in rows
                for v in row.get("variables", ())
            )
            is_plain = len({file for file, _, _ in places}) == 1 and not release["unread"]
            if is_plain and (name in among if among else in_place):
                return name, rows, self.root / places[0][0], int(places[0][2])
        return None


def beside_flux(repository, server):
    root, scratch, out = repository.root, repository.scratch, repository.scratch / "out"
    theirs = _flux_build(repository)
    if not _give_other_sources(theirs, scratch / "other") or not (found := repository.a_release()):
        return {}
    name, rows, file, line = found
    if name not in _values(run(*theirs).ok().out):  # It follows no ArtifactGenerator, for one.
        return {}
    build = repository.command("build", "--flux", "-o")
    run(*build, out).ok()
    assert same_fleet.differences(server, root, out, repository.cluster, repository.sources) == []
    fresh = ["sh", "-c", 'exec "$@" "$0-$$"', out, *build]  # into a new directory each time
    explain = repository.command("explain", name, "-o", "json")
    built, explained, peer = race(scratch, fresh, explain, theirs)
    add_marker(file, line)
    diffed, changed = race(scratch, repository.command("diff", "-o", "json"), theirs, codes=(0, 1))
    git(root, "checkout", "--", file)
    releases = json.loads(diffed.output)["releases"]
    changes = {(r["release"], v["path"]) for r in releases for v in r["values"]}
    assert {path.rpartition(".")[2] for _, path in changes} == {MARKER} and name in dict(changes)
    before, after = _values(peer.output), _values(changed.output)
    assert {key for key in after if after[key] != before[key]} <= set(dict(changes))
    assert before[name] in (_nested(rows), [[_nested(rows)]]) and before[name] != after[name]
    return {
        "`build --flux`": (built.seconds, peer.seconds),
        "`diff`": (diffed.seconds, 2 * changed.seconds),
        "`explain`": (explained.seconds, peer.seconds),
    }


def beside_helm(repository, flux_local):
    """Only the releases whose charts are in the cache count, though `check` reads all others."""
    releases = CachedReleases(repository.root / repository.cluster, repository.scratch / "charts")
    if not (found := releases.all and repository.a_release(releases.by_name)):
        return {}
    name, _, file, line = found
    repository.title += f" ({len(releases.all)} of {releases.count} charts)"
    # Against a few charts, the time of `check` would be mostly that of building the repository.
    is_fair = 2 * len(releases.all) >= releases.count
    pairs = _beside_helm_template(repository, releases, file, line) if is_fair else {}
    if flux_local and "kind: HelmRelease" in file.read_text():
        pairs |= _beside_flux_local(repository, flux_local, releases, name, file)
    return pairs


def _beside_helm_template(repository, releases, file, line):
    scratch = repository.scratch
    script = ""
    for number, (chart, install) in enumerate(releases.all):
        write(scratch, {f"values/{number}.yaml": dump(install.values)})
        command = releases.command(chart, install, f"values/{number}.yaml")
        script += f"{shlex.join(command)} || :\n"
    write(scratch, {"templates.sh": script})
    check = repository.command("check", "--offline", "-o", "json")
    results = cache_home() / "results"
    cold = ["sh", "-c", 'rm -rf "$0"; exec "$@"', results, *check]
    first, again, peer = race(scratch, cold, check, ["sh", "templates.sh"], codes=(0, 1, 2))
    assert first.output == again.output and json.loads(first.output)["coverage"]["releases"]
    original = file.read_text()
    # Each run sees a key that no run has seen before.
    add_marker(file, line)
    edited = ["sh", "-c", f'perl -pi -e "s/{MARKER}\\d*/{MARKER}$$/" "$0"; exec "$@"', file, *check]
    (changed,) = race(scratch, edited, codes=(0, 1, 2))
    file.write_text(original)
    return {
        "`check`, first": (first.seconds, peer.seconds),
        "`check`, again": (again.seconds, peer.seconds),
        "`check`, one change": (changed.seconds, peer.seconds),
    }


def _beside_flux_local(repository, program, releases, name, file):
    """flux-local cannot read our cache, so the release's chart is put into the repository."""
    root, (namespace, _, short) = repository.root, name.partition("/")
    shutil.copytree(releases.folder_of(releases.by_name[name]), root / "benchmark-chart")
    documents = parse(file.read_text())
    spec = next(one["spec"] for one in documents if one["kind"] == "HelmRelease")
    source = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
    spec.pop("chartRef", None)
    spec["chart"] = {"spec": {"chart": "./benchmark-chart", "sourceRef": source}}
    file.write_text(to_yaml(*documents))
    commit(root)
    before = shutil.copytree(root, repository.scratch / "before", symlinks=True)
    spec["values"]["fullnameOverride"] = "marker"
    spec["values"].setdefault("global", {})["fullnameOverride"] = "marker"
    if "controllers" in spec["values"]:  # app-template takes only the global one.
        del spec["values"]["fullnameOverride"]
    file.write_text(to_yaml(*documents))
    theirs = [program, "diff", "hr", short, "-n", namespace, "--path", root / repository.cluster]
    theirs += ["--path-orig", before / repository.cluster]
    if (tried := run(*theirs, cwd=root)).code:
        print(f"flux-local fails on {repository.title}: {tried.err[-300:]}", file=sys.stderr)
        return {}
    ours = repository.command("diff", "--charts", "--offline")
    cold = ["sh", "-c", 'rm -rf "$0"; exec "$@"', cache_home() / "results", *ours]
    diffed, peer = race(root, cold, theirs, codes=(0, 1), scratch=repository.scratch)
    assert "What charts render" in diffed.output and "marker" in peer.output
    return {"`diff --charts`": (diffed.seconds, peer.seconds)}


def _flux_build(repository):
    root, file = repository.root, repository.scratch / "root.yaml"
    own = flux.kustomization(
        "flux-system", f"./{repository.cluster}", ("GitRepository", "flux-system")
    )
    write(repository.scratch, {file.name: own})
    sources = ["flux-system/flux-system", *repository.sources]
    return [
        *("flux", "build", "kustomization", "flux-system", "--recursive", "--dry-run"),
        *("--path", root / repository.cluster, "--kustomization-file", file),
        *("--local-sources", ",".join(f"GitRepository/{source}={root}" for source in sources)),
    ]


def _give_other_sources(command, folder):
    """Flux's recursive build needs every source, so another repository's is an empty directory.

    Returns whether it then succeeds. It reads no substituteFrom, which some repositories need.
    """
    folder.mkdir()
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


def add_marker(file, line):
    lines = file.read_text().splitlines(keepends=True)
    lines.insert(line - 1, f"{re.match(' *', lines[line - 1])[0]}{MARKER}: 1\n")
    file.write_text("".join(lines))


def _values(output):
    """Each release's values in Flux's output: its own, or else those of its one ConfigMap."""
    items = {"{kind} {namespace}/{name}".format_map(_names(i)): i for i in parse(output)}

    def of(release):
        spec, namespace = release["spec"], release["metadata"].get("namespace")
        names = (f"ConfigMap {namespace}/{ref['name']}" for ref in spec.get("valuesFrom", ()))
        texts = (items.get(name, {}).get("data", {}).get("values.yaml") for name in names)
        return spec.get("values") or [parse(text)[:1] for text in texts if text]

    releases = ((key, item) for key, item in items.items() if item["kind"] == "HelmRelease")
    return {key.partition(" ")[2]: of(release) for key, release in releases}


def _names(item):
    return {"namespace": "", **item["metadata"], "kind": item["kind"]}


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
