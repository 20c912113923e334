"""Count the seeded mistakes that `check` finds, in a repository whose charts are in the cache."""

import argparse
import copy
import random
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from cached_releases import CachedReleases
from helm_inlay.charts.chart.defaults import Defaults
from helm_inlay.charts.check import value_variants
from helm_inlay.charts.check.judge import Judge
from helm_inlay.charts.render.helm import Capabilities, Helm
from helm_inlay.files.result_cache import ResultCache
from helm_inlay.model.data import MISSING, get, show_path

_DEEPEST = 6


class Releases(CachedReleases):
    def __init__(self, directory, scratch):
        super().__init__(directory, scratch / "charts")
        helm = Helm(scratch, ResultCache(is_on=False))
        charts = {chart.digest: chart for chart, _ in self.all}
        self._judges = {
            digest: Judge(chart, helm, self.fetcher.document, Capabilities())
            for digest, chart in charts.items()
        }

    def judge(self, chart, install):
        return self._judges[chart.digest].judge(install)


def keys_of(data, path=()):
    steps = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for step in steps:
        if isinstance(step, str):
            yield (*path, step)
        yield from keys_of(data[step], (*path, step))


def mistake(values, path, chance):
    """Return where a key ends up when it is misspelt, or is a level too high or too low."""
    parent, key = path[:-1], path[-1]
    at = chance.randrange(max(len(key) - 1, 1))
    start, letter, rest = key[:at], key[at], key[at + 1 :]
    spellings = [start + rest, start + letter * 2 + rest, start + rest[:1] + letter + rest[1:]]
    spellings += [f"{start}x{rest}", f"{key}s", key.lower()]
    places = [path[:-2]] * bool(parent) + [(*parent, other) for other in get(values, parent)]
    options = chance.choice(
        [
            [(*parent, spelling) for spelling in spellings if spelling],
            [(*place, key) for place in places if isinstance(get(values, place), dict)],
        ]
    )
    options = [o for o in options if get(values, o) is MISSING and o[: len(path)] != path]
    return chance.choice(options) if options else None


def outcome(releases, chart, install, path, target):
    """Plain Helm decides whether the mistake is one that a check could find."""
    values = copy.deepcopy(install.values)
    get(values, target[:-1])[target[-1]] = get(values, path[:-1]).pop(path[-1])
    unknown = {target + u[len(path) :] if u[: len(path)] == path else u for u in install.unknown}
    verdict = releases.judge(chart, replace(install, values=values, unknown=frozenset(unknown)))
    at_key = [fault for fault in verdict.faults if fault.path[: len(target)] == target]
    usual = releases.template(chart, install, values)
    is_refused = "specifications of the schema" in usual.stderr
    if is_refused != any(fault.kind == "schema" for fault in verdict.faults):
        return "disagrees with Helm's schema check"
    if at_key and at_key[0].instead == path:
        return "found, with the right suggestion"
    if at_key or any(fault.kind != "no-effect" for fault in verdict.faults):
        return "found"
    if any(target[: len(key)] == key for key in verdict.unjudged):
        return "named as unjudged"
    if usual.returncode:
        return "missed, but Helm's failure is shown as a note" if verdict.doubt else "missed"
    if get(Defaults(chart).values, target) is not MISSING:
        return "(the chart declares the new key)"
    is_findable = is_idle(releases, chart, replace(install, values=values), target)
    return "missed" if is_findable else "(the new key reaches the output)"


def is_idle(releases, chart, install, path):
    def lines(values):
        return Counter(releases.template(chart, install, values).stdout.splitlines())

    usual = lines(install.values)
    for edit in (value_variants.removed, value_variants.changed):
        other = lines(edit(install.values, [path]))
        if other.total() != usual.total():
            return False
        # Lines that differ at every render do not count.
        if other != usual and not usual & lines(install.values) <= other:
            return False
    return True


def measure_recall(releases, count):
    chance, sound = random.Random(0), {}
    for chart, install in releases.all:
        verdict = releases.judge(chart, install)
        renders = not releases.template(chart, install, install.values).returncode
        if renders and all(fault.kind == "no-effect" for fault in verdict.faults):
            install = replace(
                install,
                values=value_variants.removed(install.values, (f.path for f in verdict.faults)),
            )
            sound.setdefault(chart.name, []).extend([(chart, install)] * bool(install.values))
    # A chart gets more mistakes the more releases it has, but no chart gets nearly all.
    groups = list(filter(None, sound.values()))
    seeds = []
    while len(seeds) < count:
        chart, install = chance.choice(chance.choices(groups, [len(g) ** 0.5 for g in groups])[0])
        by_depth = {}
        for path in keys_of(install.values):
            by_depth.setdefault(min(len(path), _DEEPEST), []).append(path)
        path = chance.choice(chance.choice(list(by_depth.values())))
        if target := mistake(install.values, path, chance):
            seeds.append((chart, install, path, target))
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda seed: outcome(releases, *seed), seeds))
        were_idle = list(pool.map(lambda seed: is_idle(releases, *seed[:3]), seeds))
    rows = {}
    for (chart, _, path, target), result, was_idle in zip(seeds, outcomes, were_idle, strict=True):
        if result.startswith(("missed", "disagrees")):
            print(f"{result}: {chart}: {show_path(path)} as {show_path(target)}")
        by_kind = [f"chart {chart.name}", f"depth {min(len(target), _DEEPEST)}"]
        for row in ["all"] if was_idle else ["all", "all that had an effect", *by_kind]:
            rows.setdefault(row, Counter())[result] += 1
    for name, results in sorted(rows.items()):
        found = sum(n for result, n in results.items() if result.startswith("found"))
        total = sum(n for result, n in results.items() if result[0] != "(")
        print(f"{name}: {found} of {total}, and {results['named as unjudged']} named as unjudged")
    print(*(f"{number:5} {result}" for result, number in rows["all"].most_common()), sep="\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", metavar="DIR")
    parser.add_argument("--seed", type=int, default=100, metavar="COUNT", help="how many to make")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        releases = Releases(arguments.directory, Path(scratch))
        if not releases.all:
            parser.error("no release has its chart in the cache; run `helm-inlay check` first")
        measure_recall(releases, arguments.seed)


if __name__ == "__main__":
    main()
