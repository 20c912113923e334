"""How the commands grow with a fleet."""

import fleet_inputs
import inputs
from goals import INLAY, add_marker
from support.harness import KUSTOMIZE, git, parse
from timing import race, table, times


def fleet(folder, options):
    _growth(folder)
    _one_directory(folder / "one")


def _made(folder):
    folder.mkdir(parents=True, exist_ok=True)
    return folder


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
        add_marker(root / "apps/group-0/app-00000/app/release.yaml", 10)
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
