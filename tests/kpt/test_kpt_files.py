"""Whatever people do to files between renders, a render recovers or stops with the remedy."""

import re
import shutil
import subprocess

import pytest

from support.harness import LOCAL, commit, config_map, git, parse, ref, release, run, snapshot
from support.kpt import STAMP, Package

RECORD = "apps_app.inlay.yaml"
SOURCE = release(valuesFrom=[ref("m")], valuesFiles=["v.values", "w.values"], values={"own": 1})
FILES = {
    "release.yaml": SOURCE,
    "maps.yaml": config_map("m", "m: 1", annotations=LOCAL),
    "v.values": "v: 1\nold: 1\n",
    "w.values": "w: 1\n",
}
FRESH = {"own": 1, "m": 1, "v": 2, "w": 1}


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    package = Package(tmp_path_factory.mktemp("rendered") / "shop", FILES)
    package.run().ok()
    return snapshot(package.folder)


@pytest.fixture
def package(tmp_path, rendered):
    """Rendered once. A values file has changed since, so that stale values show."""
    return Package(tmp_path / "shop", {**rendered, "v.values": "v: 2\n"})


def without_stamp(text):
    return re.sub(rf"  annotations:\n +{STAMP}: .*\n", "", text)


def test_a_release_that_is_moved_aside_finds_its_record_when_it_is_back(package):
    package.move("release.yaml", "release.off")
    assert f"if it is gone for good, delete {RECORD}" in package.run().ok().err
    package.move("release.off", "release.yaml")
    assert package.render() == FRESH


def test_without_its_record_a_release_stops_until_it_is_written_anew(package):
    package.delete(RECORD)
    package.refuses("release apps/app: release.yaml:1", f"restore {RECORD} from Git")
    package.write({"release.yaml": SOURCE})
    assert package.render() == FRESH


@pytest.mark.parametrize("file", ["copy.yaml", "a/copy.yaml", "release.yaml"])
def test_a_copy_of_a_release_gets_a_copy_of_its_record(package, file):
    copy = package.text().replace("name: app\n", "name: copy\n").replace("own: 1", "own: 2")
    package.write({file: f"{copy}---\n{package.text()}" if file == "release.yaml" else copy})
    package.render()
    assert package.values(file) == {**FRESH, "own": 2}
    assert parse(package.text())[-1]["spec"]["values"] == FRESH
    assert len(list(package.folder.rglob("*.inlay.yaml"))) == 2


@pytest.mark.parametrize("renamed", ["name: app\n", r"name: app\b"])
def test_a_copy_does_not_keep_what_the_original_has_by_reference(package, renamed):
    package.edit("spec:\n", "spec:\n  valuesFrom: [{kind: Secret, name: s}]\n")
    package.run().ok()
    package.write(
        {"copy.yaml": re.sub(renamed, lambda m: m[0].replace("app", "b"), package.text())}
    )
    package.write({"v.values": "v: 3\n"})
    package.render()
    for file, name in (("release.yaml", "app-inlay"), ("copy.yaml", "b-inlay")):
        own, holder = parse(package.text(file))
        assert {entry["name"] for entry in own["spec"]["valuesFrom"]} <= {name, "s"}
        assert (holder["metadata"]["name"], holder["data"]["v-values.yaml"]) == (name, "v: 3\n")


def test_a_copy_of_a_generated_release_is_a_release_of_its_own(tmp_path):
    template = {"metadata": {"name": "made"}, "spec": {"valuesFiles": ["v.values"]}}
    package = Package(tmp_path, FILES, release=template)
    package.run().ok()
    copy = package.text("made.release.yaml").replace("name: made", "name: copy")
    package.write({"copy.yaml": copy, "v.values": "v: 2"})
    package.delete("made.release.yaml")
    package.render()
    assert package.values("copy.yaml") == package.values("made.release.yaml") == {"v": 2}


def test_files_may_be_renamed_and_releases_may_swap_names(package):
    package.write({"other.yaml": release("other", valuesFiles=["w.values"])})
    package.run().ok()
    package.edit("name: app\n", "name: other\n")
    package.edit("name: other\n", "name: app\n", "other.yaml")
    package.write({"w.values": "w: 2"})
    assert package.render() == {**FRESH, "w": 2}
    assert package.values("other.yaml") == {"w": 2}
    package.move("apps_other.inlay.yaml", "records/any.yaml")
    package.move("release.yaml", "moved/new.yaml")
    package.write({"w.values": "w: 3"})
    package.run().ok()
    assert package.values("moved/new.yaml") == {**FRESH, "w": 3}


def test_a_copied_folder_keeps_to_its_own_record(package):
    package.write({f"b/{name}": package.text(name) for name in ("release.yaml", RECORD)})
    package.edit("- w.values\n", "", f"b/{RECORD}")
    assert package.render() == FRESH
    assert package.values("b/release.yaml") == {"own": 1, "m": 1, "v": 2}


def test_of_two_records_neither_is_guessed(package):
    package.write({"other.yaml": package.text(RECORD).replace("- w.values\n", "")})
    package.refuses(RECORD, "other.yaml", "delete the wrong one")


def test_a_release_moves_between_packages(package):
    files = {"v.values": "v: sub", "w.values": "", "release.yaml": release("first")}
    sub = Package(package.folder / "sub", {**files, "maps.yaml": FILES["maps.yaml"]})
    package.delete("maps.yaml")
    package.spec(layers=[{"values": {"parent": 1}}])
    package.move("release.yaml", "sub/release.yaml")
    package.refuses("bring the record of the release that it was moved")
    package.move(RECORD, f"sub/{RECORD}")
    package.run().ok()
    assert sub.values() == {"own": 1, "m": 1, "v": "sub", "parent": 1}
    package.move("sub/release.yaml", "release.yaml")
    package.spec()
    assert package.render() == FRESH
    assert (package.folder / RECORD).exists()
    assert not (sub.folder / RECORD).exists()


def test_a_package_taken_out_of_its_parent_loses_the_parents_layers(tmp_path):
    parent = Package(tmp_path / "parent", layers=[{"values": {"parent": 1}}])
    sub = Package(parent.folder / "sub", {"release.yaml": release("sub", values={"own": 1})})
    parent.run().ok()
    assert Package(tmp_path / "sub", snapshot(sub.folder)).render() == {"own": 1}
    sub.write({"release.yaml": release("sub", values={"own": 2})})
    parent.render()
    assert sub.values() == {"own": 2, "parent": 1}


def test_reverting_only_the_release_or_only_the_record_freezes_nothing(package, rendered):
    package.run().ok()
    for name, number in (("release.yaml", 3), (RECORD, 4)):
        package.write({name: rendered[name], "v.values": f"v: {number}"})
        assert package.render() == {**FRESH, "v": number}


def test_reverting_the_release_takes_back_an_edit_of_its_own_values(package):
    package.run().ok()
    before = package.text()
    package.edit("own: 1", "own: 2\n    more: 1")
    package.run().ok()
    package.write({"release.yaml": before})
    assert package.render() == FRESH


@pytest.mark.parametrize("edit", [("v: 1", "v: 9"), ("    w: 1\n", "")])
def test_reverting_the_release_past_an_edit_of_inlaid_values_stops(package, rendered, edit):
    package.edit(*edit)
    package.run().ok()
    package.write({"release.yaml": rendered["release.yaml"]})
    package.refuses("come from different renders", "restore both files from one commit")
    package.write({RECORD: rendered[RECORD]})
    assert package.render() == FRESH


def test_a_release_that_is_out_of_step_can_be_declared_right(package, rendered):
    package.run().ok()
    package.write({"release.yaml": rendered["release.yaml"].replace("w: 1", "w: 9")})
    stamp = re.search(rf"{STAMP} to ([\w-]+)", package.refuses().err)[1]
    package.write({"release.yaml": re.sub(r"sha-\w+", stamp, package.text())})
    assert package.render() == {**FRESH, "v": 1, "old": 1, "w": 9}


def test_a_release_that_lost_its_annotation_is_not_taken_for_hand_written(package, rendered):
    stale = without_stamp(rendered["release.yaml"])
    package.write({"release.yaml": stale})
    assert package.render() == FRESH
    package.write({"release.yaml": stale})
    package.refuses(f"but no annotation {STAMP}", "delete the record")


def test_another_release_in_the_same_file_gets_nothing_of_the_old_one(package):
    package.write({"release.yaml": release("other", values={"mine": 1})})
    assert package.render() == {"mine": 1}
    package.write({"release.yaml": release(values={"mine": 1})})
    package.refuses("has no valuesFrom", "delete the record if they are to go")
    package.delete(RECORD)
    assert package.render() == {"mine": 1}


@pytest.mark.parametrize(
    ("stated", "gone"),
    [
        ("valuesFiles: [v.values]", "w"),
        ("valuesFiles: []", "vw"),
        ("valuesFrom: [{kind: ConfigMap, name: n}]", "m"),
    ],
)
def test_a_list_that_is_stated_again_is_the_whole_list(package, stated, gone):
    package.write({"n.yaml": config_map("n", "{}", annotations=LOCAL)})
    package.edit("valuesFrom:\n", "valuesFrom:\n- {kind: ConfigMap, name: n}\n", RECORD)
    package.edit("spec:\n", f"spec:\n  {stated}\n")
    assert package.render() == {key: value for key, value in FRESH.items() if key not in [*gone]}


def test_a_release_written_anew_with_a_shorter_list_loses_the_entry(package):
    spec = {**SOURCE["spec"], "valuesFiles": ["v.values"], "values": {"w": "mine"}}
    package.write({"release.yaml": {**SOURCE, "spec": spec}})
    assert package.render() == {"m": 1, "v": 2, "w": "mine"}


def test_a_list_that_may_be_meant_as_an_addition_stops(package):
    package.edit("spec:\n", "spec:\n  valuesFiles: [x.values]\n")
    package.refuses(f"may add to those in {RECORD}, or replace them")


def test_a_release_that_the_cluster_takes_over_gets_its_references_back(tmp_path):
    files = {"release.yaml": release(valuesFrom=[ref("m")]), "maps.yaml": config_map("m", "m: 1")}
    package = Package(tmp_path, files)
    package.run().ok()
    package.edit("annotations:\n", "annotations:\n    kustomize.toolkit.fluxcd.io/ssa: Ignore\n")
    assert package.render() == {}
    assert parse(package.text())[0]["spec"] == files["release.yaml"]["spec"]
    assert STAMP not in str(snapshot(tmp_path))


@pytest.mark.parametrize("sides", [("--ours", "--ours"), ("--ours", "--theirs")])
def test_after_a_merge_either_side_of_each_file_will_do(package, sides):
    package.run().ok()
    commit(package.folder)
    for branch, change in (("one", {"v.values": "v: 3"}), ("two", {"w.values": "w: 3"})):
        git(package.folder, "checkout", "-qb", branch, "main")
        package.write(change)
        package.run().ok()
        commit(package.folder)
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "merge", "-q", "one"], cwd=package.folder, check=False)
    for side, name in zip(sides, ("release.yaml", RECORD), strict=True):
        git(package.folder, "checkout", side, name)
    assert package.render() == {**FRESH, "v": 3, "w": 3}


def test_a_package_follows_its_upstream(package, tmp_path):
    package.run().ok()
    upstream = tmp_path / "upstream"
    shutil.copytree(package.folder, upstream / "shop")
    commit(upstream)
    run("kpt", "pkg", "get", f"file://{upstream}/.git/shop@main", "mine", cwd=tmp_path).ok()
    mine = Package(tmp_path / "mine", snapshot(tmp_path / "mine"))
    mine.edit("own: 1", "own: 2")
    mine.run().ok()
    package.write({"w.values": "x: 1"})
    package.run().ok()
    commit(upstream, {f"shop/{name}": text for name, text in snapshot(package.folder).items()})
    run("kpt", "pkg", "update", "mine", cwd=tmp_path).ok()
    mine.write({"w.values": "x: 2"})
    assert mine.render() == {"own": 2, "m": 1, "v": 2, "x": 2}


def test_values_files_may_be_beside_the_release(tmp_path):
    files = {"a/release.yaml": release("a", valuesFiles=["x.values", "../v.values", "w.values"])}
    package = Package(tmp_path, {**FILES, **files, "a/x.values": "x: 1"})
    package.render()
    assert package.values("a/release.yaml") == {"x": 1, "v": 1, "old": 1, "w": 1}
    package.write({"a/w.values": "w: 2"})
    package.refuses("could mean a/w.values or w.values")


COMMENTED = """\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: app
  namespace: apps
spec:
  interval: 1h
  valuesFrom:
  # above m
  - kind: ConfigMap
    name: m # beside m
  - kind: Secret
    name: s # beside s
    targetPath: s
  # above the list
  valuesFiles: # beside the list
  - v.values # beside v
  # above w
  - file: w.values
    # inside w
    optional: true
  timeout: 1m # stays
"""
FLOW = COMMENTED[: COMMENTED.index("  # above the")] + (
    "  valuesFiles: [v.values, # in a flow\n    'w.values'] # after a flow\n"
)


def comments(text):
    return sorted(re.findall("# .*", text))


@pytest.mark.parametrize("text", [COMMENTED, FLOW], ids=["block", "flow"])
def test_comments_move_with_their_entries(tmp_path, text):
    package = Package(tmp_path, {**FILES, "release.yaml": text})
    package.render()
    record = package.text(RECORD)
    assert comments(package.text() + record) == comments(text)
    assert "# above m\n- kind: ConfigMap\n  name: m # beside m\n" in record
    assert "  valuesFrom:\n  - kind: Secret\n    name: s # beside s\n" in package.text()
    package.edit("name: app", "name: new")
    package.write({"v.values": "v: 2"})
    package.render()
    assert comments(package.text("apps_new.inlay.yaml")) == comments(record)


def test_comments_stay_when_a_list_is_stated_again_and_return_with_their_entries(tmp_path):
    text = COMMENTED[: COMMENTED.index("  # above the")]
    package = Package(tmp_path, {**FILES, "release.yaml": COMMENTED})
    package.run().ok()
    package.edit("spec:\n", "spec:\n  valuesFiles:\n  - v.values # again\n")
    package.render()
    assert "# beside v\n- v.values # again\n" in package.text(RECORD)
    package.delete(RECORD)
    package.write({"release.yaml": text, "maps.yaml": config_map("m", "m: 1")})
    package.run().ok()
    package.delete("maps.yaml")
    package.render()
    assert package.text() == text


def test_comments_on_own_values_come_back_with_them(tmp_path):
    values = "  values:\n    kept: 1\n    gone: 1 # why\n    list:\n    # first\n    - a # beside\n"
    text = COMMENTED[: COMMENTED.index("  valuesFrom")] + values
    patch = [{"op": "remove", "path": "/gone"}, {"op": "replace", "path": "/list", "value": 1}]
    package = Package(tmp_path, {"release.yaml": text}, layers=[{"patch": patch}])
    assert package.render() == {"kept": 1, "list": 1}
    assert comments(package.text(RECORD)) == comments(text)
    package.spec()
    package.render()
    assert sorted(package.text().splitlines()) == sorted(text.splitlines())


def test_a_release_that_selectors_leave_out_keeps_its_record_and_is_not_missed(tmp_path):
    package = Package(tmp_path, release={"metadata": {"name": "made"}, "spec": {}})
    package.run().ok()
    step = {"exclude": [{"kind": "HelmRelease"}, {"kind": "HelmValues"}]}
    package = Package(tmp_path, step=step, release={"metadata": {"name": "made"}, "spec": {}})
    before = snapshot(tmp_path)
    assert "is missing" not in package.run().ok().err
    assert snapshot(tmp_path) == before


def test_an_anchor_on_an_entry_that_moves_leaves_no_alias_behind(tmp_path):
    text = COMMENTED.replace("- v.values", "- &v v.values") + "  values: {name: *v}\n"
    package = Package(tmp_path, {**FILES, "release.yaml": text})
    assert package.render()["name"] == "v.values"
    assert comments(package.text() + package.text(RECORD)) == comments(text)


def test_malformed_lists_get_plain_errors(package):
    package.edit("inlaid:\n", "inlaid:\n  holders:\n  layers:\n", RECORD)
    package.edit("spec:\n", "spec:\n  valuesFrom: [1, {name: {a: b}}]\n")
    package.refuses("release apps/app: valuesFrom[")
