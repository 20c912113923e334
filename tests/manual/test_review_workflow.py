"""examples/pipelines/review.yaml, with its own commands."""

import shutil

import pytest

from support.chart_servers import chart, chart_registry
from support.github_actions import PULL_REF, GitHub, workflow
from support.harness import commit, config_map, git
from support.programs import ROOT

VALUES = "apps/production/values.yaml"
FAILED = "**The review failed"
TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: podinfo}
data: {replicas: {{ .Values.replicaCount | quote }}}
"""


@pytest.fixture(scope="module")
def registry(tmp_path_factory):
    folder = tmp_path_factory.mktemp("charts")
    files = {"values.yaml": "replicaCount: 1", "templates/all.yaml": TEMPLATE}
    with chart_registry(folder, chart(folder / "podinfo", "podinfo", files=files)) as served:
        yield served


def chart_source(registry, tag):
    source = registry.oci_repository("podinfo", "podinfo", ref={"tag": tag})
    return {"apps/base/source.yaml": source}


@pytest.fixture
def github(tmp_path, registry):
    """The example fleet, in which the chart ignores some values already, and a branch of it."""
    origin = shutil.copytree(ROOT / "examples/flux", tmp_path / "origin")
    commit(origin, chart_source(registry, "1.0.0"))
    git(origin, "branch", "topic")
    return GitHub(tmp_path, origin)


def review(github, files, **event):
    """Push to the pull request, whose test merge GitHub then checks out."""
    git(github.origin, "switch", "topic")
    commit(github.origin, files)
    git(github.origin, "switch", "--detach", "main")
    git(github.origin, "merge", "--no-ff", "--no-edit", "topic")
    git(github.origin, "update-ref", PULL_REF, "HEAD")
    return github.run("review", "pull_request", **event)["review"]


def only_comment(github):
    (comment,) = github.all("comments")
    return comment["body"]


def test_one_comment_follows_a_change_until_it_is_undone(github):
    original = (github.origin / VALUES).read_text()
    commit(github.origin, {"apps/staging/values.yaml": "replicaCount: 9"})  # main moves on
    job = review(github, {VALUES: original.replace("3", "4")})
    assert job.has_passed, job.log
    body = only_comment(github)
    assert body == job.summary
    assert "No new findings" in body and "| `replicaCount` | `3` | `4` |" in body
    assert "`data.replicas`" in body and "`9`" not in body

    assert review(github, {VALUES: original}).has_passed
    assert "No changes" in only_comment(github) and "replicaCount" not in only_comment(github)


def test_a_finding_fails_the_job_and_is_still_posted_and_marked(github):
    job = review(github, {VALUES: "replicaCount: 4\nreplicas: 4"})
    assert not job.has_passed
    assert f"::error file={VALUES},line=2," in job.log
    body = only_comment(github)
    assert f"| `{VALUES}:2` | `no-effect` |" in body and FAILED not in body


@pytest.mark.parametrize("fault", ["path", "chart", "install", "crash", "diff"])
def test_an_error_fails_the_job_and_replaces_an_earlier_all_clear(github, registry, fault):
    earlier = "<!-- helm-inlay review -->\n\nNo changes"
    github.add("comments", {"id": 0, "user": {"type": "Bot"}, "body": earlier})
    only_diff_fails = f'[ "$1" = diff ] && exit 2; exec {shutil.which("helm-inlay")} "$@"'
    if script := {"install": "exit 127", "crash": "exit 1", "diff": only_diff_fails}.get(fault):
        github.put_on_path("helm-inlay", script)
    if fault == "install":
        github.put_on_path("pipx", "exit 1")
    files = {"path": {VALUES: "a: ["}, "chart": chart_source(registry, "9.9.9")}.get(fault, {})
    job = review(github, files)
    assert not job.has_passed
    for text in (only_comment(github), job.summary):
        assert text.splitlines()[1].startswith(FAILED)


def test_a_fork_gets_the_summary_and_no_comment(github):
    job = review(github, {VALUES: "replicaCount: 4"}, head_repository="guest/fleet")
    assert job.has_passed, job.log
    assert "| `replicaCount` | `3` | `4` |" in job.summary
    assert github.all("comments") == []


def test_other_comments_are_left_alone_and_ours_is_found_on_any_page(github):
    others = [("User", "<!-- helm-inlay review --> as I quote it"), *[("Bot", "Coverage")] * 40]
    others = [{"id": n, "user": {"type": t}, "body": body} for n, (t, body) in enumerate(others)]
    github.add("comments", *others)
    for count in (4, 5):
        assert review(github, {VALUES: f"replicaCount: {count}"}).has_passed
    *rest, ours = github.all("comments")
    assert rest == others and "| `3` | `5` |" in ours["body"]


def test_a_large_review_fits_in_a_comment_and_the_summary_has_the_findings(github):
    values = "".join(f"unread{number}: {'x' * 200}\n" for number in range(100))
    files = {
        f"clusters/staging/more{n}.yaml": config_map(f"c{n}", {"k": f"{n}" * 200})
        for n in range(300)
    }
    job = review(github, {VALUES: values, **files})
    body = only_comment(github)
    assert len(job.summary) > 65_536 >= len(body) > 50_000
    assert "**100 new findings**" in body and "The job's summary has the rest." in body
    assert f"| `{VALUES}:100` | `no-effect` |" in job.summary


def test_a_push_fills_the_cached_folder_despite_old_findings(github):
    job = github.run("review", "push")["review"]
    assert job.has_passed and "no-effect" in job.log
    steps = workflow("review")["jobs"]["review"]["steps"]
    (cache,) = (step["with"] for step in steps if "actions/cache@" in step.get("uses", ""))
    assert list((job.home / cache["path"].removeprefix("~/")).iterdir())
    assert cache["key"] == cache["restore-keys"] + "${{ github.run_id }}"
    assert github.all("comments") == []
