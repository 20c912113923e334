"""Flux's ignore rules, judged by `flux build artifact`, which archives with the same matcher."""

import random
import subprocess
import tarfile

import pytest

from helm_inlay.files.sourceignore import Ignores
from support.programs import need

FILES = [
    *("a.yaml", ".b.yaml", "x/a.yaml", "x/c.yml", "x/y/a.yaml", "x/x/y/b", "y/x/z/x/y/c", "z/y"),
    *("x y/é.yaml", "x/[", "x/*", "x/a ", "-", "!", "p.png", "x/.gitignore", ".github/w.yaml"),
]
NAMES = ["*", "**", "x", "y", "z", "a.yaml", "*.y*l", "?", "[a-c]*", "[^x]", "[!x]", "[", "", ".*"]
NAMES += ["\\*", "\\[", "a\\ ", "x ", "x**", "[z-a]", "[a-]", "[\\-]", "?.yaml", "[]x]", "\\"]


def archived(root, patterns):
    need("flux")
    archive = root.parent / "artifact.tgz"
    ignored = ["--ignore-paths=" + ",".join(patterns)]
    subprocess.run(
        ["flux", "build", "artifact", "-p", root, "-o", archive, *ignored],
        check=True,
        capture_output=True,
    )
    with tarfile.open(archive) as tar:
        return {member.name for member in tar} - {"."}


@pytest.mark.parametrize("seed", range(40))
def test_patterns_hide_the_files_and_directories_that_flux_hides(seed, tmp_path):
    pick = random.Random(seed)
    root = tmp_path / "root"
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    patterns = ["nothing"] + [
        pick.choice(["", "", "!"])
        + pick.choice(["", "", "/", "**/"])
        + "/".join(pick.choices(NAMES[: pick.choice([7, None])], k=pick.choice([1, 1, 2, 3])))
        + pick.choice(["", "", "/"])
        for _ in range(6)
    ]
    ignores = Ignores("GitRepository", {}, "\r\n".join(["# *", *patterns]))
    paths = {str(path.relative_to(root)): path.is_dir() for path in root.rglob("*")}
    kept = {path for path, is_dir in paths.items() if not ignores.hides(path, is_dir=is_dir)}
    assert kept == archived(root, [".gitignore", *patterns]), patterns


def test_any_pattern_of_the_users_turns_the_defaults_off():
    assert Ignores("GitRepository", {"x": "# none\n\n"}, "").hides("x/p.png")
    for files, ignore in (({"far/away": "other"}, None), ({}, "other")):
        ignores = Ignores("OCIRepository", files, ignore)
        assert not ignores.hides("x/p.png")
        assert ignores.hides("x/.gitignore")


def test_a_deeper_file_beats_a_higher_one_and_the_spec_beats_both():
    files = {"x/y": "!/b\n!c", "x": "b\n!a", ".": "a\nc", "-": "!a"}
    ignores = Ignores("GitRepository", files, "/x/y/c")
    paths = ["a", "-/a", "x/a", "b", "x/b", "x/y/b", "x/y/z/b", "x/y/c"]
    assert {path: by for path in paths if (by := ignores.hidden_by(path))} == {
        "a": ".sourceignore",
        "x/b": "x/.sourceignore",
        "x/y/z/b": "x/.sourceignore",
        "x/y/c": "the source's `ignore`",
    }


def test_a_bucket_has_no_defaults_and_no_nested_files():
    ignores = Ignores("Bucket", {".": "a", "x": "b"}, None)
    assert [p for p in ("x/a", "x/b", ".gitignore") if ignores.hides(p)] == ["x/a"]
    assert not Ignores("Bucket", {}, None).hides("p.png")
