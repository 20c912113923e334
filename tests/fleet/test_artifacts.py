"""ArtifactGenerator.

data/artifact-copies.jsonl has random copies of `FILES`, and what `applyCopyOperations` of
source-watcher 2.1 and 2.2 both made of them: each file's source, null for a directory,
MERGED where it merged, and null in place of it all where it failed.
"""

import json
from pathlib import Path

import pytest

from helm_inlay.files.checkout import Checkout
from helm_inlay.files.served import ServedFiles
from helm_inlay.fleet.artifacts.generated_artifact import GeneratedArtifact, artifacts_of
from helm_inlay.model.errors import InlayError
from support.harness import write

FILES = ["v.yaml", "a/v.yaml", "a/r.md", "a/b/v.yaml", "a/b/c/w.yaml", "a/e/x.png"]
FILES += ["d/v.yaml", "d/b/w.yaml", "d/.h"]
CASES = (Path(__file__).parents[1] / "data/artifact-copies.jsonl").read_text().splitlines()


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("repo"), {name: name for name in FILES})
    return Checkout.of_work_tree(str(root))


def copy(origin, to="", **fields):
    return {
        "from": origin if origin[:1] == "@" else f"@r/{origin}",
        "to": f"@artifact/{to}",
        **fields,
    }


def artifact(checkout, *copies, spec=None, **sources):
    own = ServedFiles(checkout, "GitRepository", spec)
    return GeneratedArtifact(
        {"name": "n", "copy": list(copies)}, {"r": own, "far": None, **sources}
    )


@pytest.mark.parametrize("number", range(len(CASES)))
def test_copies_give_what_the_controller_gave(number, checkout):
    case = json.loads(CASES[number])
    if case["gives"] is None:
        with pytest.raises(InlayError, match="artifact n"):
            artifact(checkout, *case["copy"])
        return
    made = artifact(checkout, *case["copy"])
    assert case["gives"] == {
        **dict.fromkeys(made.directories - {"."}),
        **{path: made.read(path).decode() for path in made.paths},
        **{gap.path: "MERGED" for gap in made.gaps},
    }
    assert all(made.origin(path) == case["gives"][path] for path in made.paths)


@pytest.mark.parametrize(
    ("copies", "path", "place"),
    [
        ([copy("a/**", "x/")], "x/b/new.yaml", "a/b/new.yaml"),
        ([copy("a", "x/")], "x/a/new/n.yaml", "a/new/n.yaml"),
        ([copy("a/**"), copy("d/**")], "v.yaml", "d/v.yaml"),
        ([copy("d/**"), copy("a/**", exclude=["new.*"])], "new.yaml", "d/new.yaml"),
        ([copy("a/**"), copy("d/v.yaml", strategy="Merge")], "v.yaml", None),
        ([copy("a/**", "x/"), copy("a/b/**", "y/")], "x/b/new.yaml", None),
        ([copy("a/*.yaml")], "a/new.yml", None),
        ([copy("a/v.yaml")], "new.yaml", None),
        ([copy("a/**"), copy("@far/**")], "new.yaml", None),
        ([copy("a/**")], "cloudbuild.yaml", None),
    ],
)
def test_a_new_file_is_placed_where_it_arrives_once_and_unchanged(copies, path, place, checkout):
    assert artifact(checkout, *copies).place_for(path) == place


def test_what_only_flux_can_copy_is_a_gap(checkout):
    spec = {"include": [{"repository": {"name": "i"}, "toPath": "a/inc"}]}
    copies = [copy("a/**", "x/"), copy("@far/k/**", "x/b/"), copy("@far/f.yaml", "y/")]
    made = artifact(checkout, *copies, copy("a/inc/*.yaml", "z/"), copy("d"), spec=spec)
    assert {gap.path for gap in made.gaps} == {"x/inc", "x/b", "y/f.yaml", "z/a/inc"}
    assert all(gap.filled_by_flux for gap in made.gaps)
    assert made.below("x") == ["x/r.md", "x/v.yaml"]
    assert "a/b/v.yaml" in made.inputs


def test_a_file_that_only_some_versions_exclude_is_a_gap(checkout):
    made = artifact(checkout, copy("a/**", exclude=["a/b/v.yaml", "c/*.yaml", "**/*.md"]))
    assert {gap.path for gap in made.gaps} == {"b/v.yaml", "b/c/w.yaml"}
    assert (made.paths, made.place_for("b/c/new.yaml")) == ({"v.yaml"}, None)


def test_an_archive_is_extracted_by_flux(tmp_path):
    checkout = Checkout.of_work_tree(str(write(tmp_path, {"a/b/c.tgz": "", "a/v.yaml": ""})))
    made = artifact(checkout, copy("**/*.tgz", "x/", strategy="Extract"))
    assert ([gap.path for gap in made.gaps], made.inputs) == (["x"], {"a/b/c.tgz"})
    with pytest.raises(InlayError, match="can only extract"):
        artifact(checkout, copy("a/v.yaml", strategy="Extract"))


def test_the_default_ignores_apply_again_whatever_the_source_says(checkout):
    made = artifact(checkout, copy("a/e/**"), spec={"ignore": "other"})
    assert (made.paths, made.inputs) == (set(), {"a/e/x.png"})
    with pytest.raises(InlayError, match="finds nothing: Flux's default ignore list hides it"):
        artifact(checkout, copy("a/e/x.png"))


def test_an_artifact_of_an_artifact_leads_back_to_the_repository(checkout):
    first = artifact(checkout, copy("d/**", "x/"))
    second = artifact(checkout, copy("@first/x/b/**", "y/"), first=first)
    assert (second.origin("y"), second.origin("y/w.yaml")) == ("d/b", "d/b/w.yaml")
    assert second.place_for("y/new.yaml") == "d/b/new.yaml"
    assert second.inputs == first.inputs == {"d/v.yaml", "d/b/w.yaml", "d/.h"}


def test_a_path_pattern_makes_an_artifact_for_each_directory(checkout):
    sources = {"r": ServedFiles(checkout, "GitRepository", None)}
    entry = {"name": "app-{app}", "copy": [copy("{app}/b/**")]}
    spec = {"pathPattern": "@r/{app}/b", "artifacts": [entry]}
    made = artifacts_of(spec, sources)
    assert {name: one.origin(".") for name, one in made.items()} == {"app-a": "a/b", "app-d": "d/b"}
    for name, message in (("same", "the same name"), ("{typo}", "does not capture")):
        with pytest.raises(InlayError, match=message):
            artifacts_of({**spec, "artifacts": [{**entry, "name": name}]}, sources)
