"""What a render does after `kpt pkg update`, with the real kpt and a local upstream."""

import shutil

import pytest

from support.harness import LOCAL, helm_values, parse, release, run
from support.kpt import Upstream

RECORD = "apps_app.inlay.yaml"
SITE = {"site.yaml": helm_values("site", LOCAL, layers=[{"values": {"n": 10}, "priority": 10}])}


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    return Upstream(tmp_path, monkeypatch)


def updated(upstream, old, new, local=SITE):
    upstream.publish(old)
    mine = upstream.get("mine")
    mine.write(local)
    mine.run().ok()
    upstream.publish(new)
    upstream.update(mine)
    return mine


def own(**values):
    return {"release.yaml": release(values=values)}


def forget_the_commit(package):
    (record,) = parse(package.text(RECORD))
    notes = record["metadata"]["annotations"]
    del notes[next(name for name in notes if name.startswith("helm-inlay.dev/upstream-"))]
    package.write({RECORD: record})


@pytest.mark.parametrize("is_old_record", [False, True])
def test_a_new_default_is_no_hand_edit(upstream, is_old_record):
    mine = updated(upstream, own(n=1, m=1), own(n=2, m=2))
    if is_old_record:
        forget_the_commit(mine)
    mine.edit("chart\n", "other\n")
    assert mine.render() == {"n": 10, "m": 2}
    mine.delete("site.yaml")
    assert mine.render() == {"n": 2, "m": 2}


def test_an_edit_since_the_update_is_kept_and_build_follows_too(upstream):
    mine = updated(upstream, own(n=1, m="old"), own(n=2, m="old"))
    mine.edit(": old", ": new")
    assert run("helm-inlay", "build", mine.folder).values == {"n": 10, "m": "new"}
    assert mine.render() == {"n": 10, "m": "new"}


def test_a_list_that_upstream_drops_goes(upstream):
    old = {"release.yaml": release(valuesFiles=["v.values"]), "v.values": "v: 1\n"}
    assert updated(upstream, old, {"release.yaml": release()}).render() == {"n": 10}


@pytest.mark.parametrize("was_rendered", [True, False])
def test_a_values_file_that_kpt_passes_over_stops_the_render(upstream, was_rendered):
    files = {".krmignore": "v.yaml\n", "release.yaml": release(valuesFiles=["v.yaml"])}
    upstream.publish({**files, "v.yaml": "tag: v1\n"})
    mine = upstream.get("mine")
    if was_rendered:
        mine.run().ok()
    upstream.publish({"v.yaml": "tag: v2\n"})
    upstream.update(mine)
    mine.refuses("upstream has changed v.yaml")
    mine.write({"v.yaml": "tag: v2\n"})
    assert mine.render() == {"tag": "v2"}


def test_without_the_cache_the_render_stops_until_it_is_filled(upstream, tmp_path):
    mine = updated(upstream, own(n=1), own(n=2))
    (tmp_path / "kpt-cache").rename(tmp_path / "aside")
    mine.refuses("kpt's cache", RECORD)
    (tmp_path / "aside").rename(tmp_path / "kpt-cache")
    mine.run().ok()
    shutil.rmtree(tmp_path / "kpt-cache")
    assert mine.render() == {"n": 10}


def test_a_list_that_both_sides_changed_stops_the_render(upstream):
    files = {f"{name}.values": f"{name}: 1\n" for name in "abc"}
    old, new = ({"release.yaml": release(valuesFiles=[f"{name}.values"])} for name in "ab")
    mine = updated(upstream, {**files, **old}, new)
    mine.edit("- a.values", "- c.values", RECORD)
    mine.refuses("valuesFiles was changed both upstream and in", RECORD)


def test_a_release_that_upstream_renamed_is_not_deployed_twice(upstream):
    mine = updated(upstream, own(n=1), {"release.yaml": release("shop")})
    mine.refuses("upstream has deleted, renamed or moved it", RECORD)


def test_the_example_has_a_layout_that_updates(upstream, request):
    shutil.rmtree(upstream.package.folder)
    shutil.copytree(request.config.rootpath / "examples/kpt", upstream.package.folder)
    mine = updated(upstream, {}, {"values/production.values": "replicaCount: 5\n"}, {})
    assert mine.render()["replicaCount"] == 5


@pytest.mark.parametrize("has_moved", [True, False])
@pytest.mark.parametrize("rendered", [True, False])
def test_the_nulls_that_kpt_drops_come_back(upstream, has_moved, rendered):
    upstream.package.spec(layers=[{"values": {"n": 0}}])
    upstream.publish(own(off=None, n=1), rendered)
    mine = upstream.get("mine")
    mine.write({**SITE, "local.yaml": release("local", values={"off": None})})
    mine.run().ok()
    if has_moved:
        upstream.publish(own(off=None, n=2), rendered)
    upstream.update(mine)
    assert mine.render() == mine.values("local.yaml") == {"off": None, "n": 10}


@pytest.mark.parametrize("rendered", [True, False])
def test_the_quotes_that_kpt_keeps_change_no_type(upstream, rendered):
    upstream.package.spec(layers=[{"values": {"n": 0}}])
    upstream.publish(own(port="${PORT}"), rendered)
    mine = upstream.get("mine")
    mine.run().ok()
    upstream.publish(own(port=80), rendered)
    upstream.update(mine)
    assert mine.render() == {"n": 0, "port": 80}


def test_a_new_default_may_be_edited_before_the_render(upstream):
    mine = updated(upstream, own(m="old"), own(m="new"))
    mine.edit(": new", ": mine")
    assert mine.render() == {"n": 10, "m": "mine"}
