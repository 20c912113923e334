"""Each repository of data/fleet-cases.yaml, whose header has the format."""

import base64
import re
from pathlib import Path

import pytest

from support.harness import commit, git, parse, run, write
from support.same_fleet import Deployed, differences

(DATA,) = parse((Path(__file__).parents[1] / "data/fleet-cases.yaml").read_text())
CLUSTER = "clusters/lab"


def cases(field="name"):
    chosen = [case for case in DATA["cases"] if field in case]
    return pytest.mark.parametrize("case", chosen, ids=lambda c: f"{c['topic']}-{c['name']}")


@pytest.fixture
def files(case):
    return {**DATA["common"], **case["files"]}


@pytest.fixture
def repository(case, files, tmp_path):
    folder = tmp_path / "repository"
    commit(folder, files)
    url = parse(files[f"{CLUSTER}/sync.yaml"])[0]["spec"]["url"]
    git(folder, "remote", "add", "origin", url)
    return write(folder, case.get("ignored", {}))


def keys_in(values):
    if isinstance(values, dict):
        for key, value in values.items():
            yield key
            yield from keys_in(value)


@cases()
def test_the_rendered_tree_deploys_what_the_repository_does(
    case, files, repository, cluster, tmp_path
):
    out = tmp_path / "out"
    done = run("helm-inlay", "build", "--flux", CLUSTER, "-o", out, cwd=repository)
    if "error" in case:
        done.fails(case["error"])
        assert not out.exists()
        return
    done.ok()
    plain = {name: re.sub(r"(?m)^.*# inlay\n", "", text) for name, text in files.items()}
    assert differences(cluster, write(tmp_path / "plain", plain), out, CLUSTER) == []

    if case.keys() & {"inline", "notInline", "stays"}:
        releases = Deployed(out, CLUSTER).releases().values()
        specs = {release["metadata"]["name"]: release["spec"] for release in releases}
        for name in case.get("inline", []):
            assert specs[name].get("values") and not specs[name].get("valuesFrom")
        assert not set(case.get("notInline", [])) & set(keys_in(specs["shop"].get("values")))
        named = {ref["name"] for ref in specs["shop"].get("valuesFrom", [])}
        assert named >= set(case.get("stays", []))
    for name in case.get("keeps", []):
        assert (out / name).read_bytes() == files[name].encode()
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    for text in case.get("absent", []):
        assert text not in done.out + done.err
        assert text.encode() not in written and base64.b64encode(text.encode()) not in written


@cases("explain")
def test_explain_gives_the_value_and_its_source(case, repository):
    want = case["explain"]
    done = run("helm-inlay", "explain", ".", "shop", want["path"], "-o", "json", cwd=repository)
    (release,) = done.ok().json["releases"]
    (row,) = release["values"]
    assert (release["cluster"], release["name"]) == (CLUSTER, "shop")
    assert (row["path"], row["value"]) == (want["path"], want["value"])
    assert row["source"].startswith(want["source"])


@cases("edit")
def test_diff_gives_just_the_changes(case, repository):
    write(repository, case["edit"])
    for folder in case["dirs"]:
        done = run("helm-inlay", "diff", folder, "--against", "HEAD", "-o", "json", cwd=repository)
        releases = done.fails(code=1).json["releases"]
        assert [release["cluster"] for release in releases] == [CLUSTER], folder
        assert [
            {
                "release": release["release"],
                "path": change["path"],
                "old": change["old"]["value"],
                "new": change["new"]["value"],
            }
            for release in releases
            for change in release["values"]
        ] == case["changes"], folder
