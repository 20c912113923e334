"""The hook of .pre-commit-hooks.yaml, under the real pre-commit and Git."""

import json

import pytest

from support.chart_servers import chart
from support.fleets import OURS, cluster_files, owner
from support.harness import commit, git, parse, release, run, write
from support.programs import ROOT, need

MANIFEST = ROOT / ".pre-commit-hooks.yaml"
SOURCE = {"kind": OURS[0], "name": OURS[1], "namespace": "flux-system"}
TEMPLATE = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: shop}
data: {colour: {{ .Values.colour | quote }}}
"""


def shop(**values):
    item = release("shop", chart={"spec": {"chart": "./chart", "sourceRef": SOURCE}}, values=values)
    del item["spec"]["chartRef"]
    return {"apps/shop/release.yaml": item}


def configuration(**overrides):
    """The hook as it is published, but with the command under test in place of a new install."""
    ((hook,),) = parse(MANIFEST.read_text())
    hooks = [{**hook, "language": "system", **overrides}]
    return {".pre-commit-config.yaml": json.dumps({"repos": [{"repo": "local", "hooks": hooks}]})}


@pytest.fixture
def repository(tmp_path):
    """A sound repository that has no commit yet."""
    need("helm", "kustomize")
    folder = tmp_path / "repository"
    files = {"values.yaml": "colour: red", "templates/shop.yaml": TEMPLATE}
    chart(folder / "chart", "shop", files=files)
    write(folder, cluster_files(owner("shop")) | shop(colour="blue") | configuration())
    git(folder, "init", "-q", "-b", "main")
    return folder


def pre_commit(folder, *arguments):
    return run("pre-commit", *arguments, cwd=folder)


def git_with_hooks(folder, *arguments):
    pre_commit(folder, "install", "-t", "pre-commit", "-t", "pre-push", "-t", "post-checkout").ok()
    return run("git", "-c", "user.name=T", "-c", "user.email=t@example.com", *arguments, cwd=folder)


def try_to_commit(folder, files=None):
    git(write(folder, files or {}), "add", "-A")
    return git_with_hooks(folder, "commit", "--allow-empty", "-m", "change")


def test_pre_commit_accepts_the_manifest_and_the_example(repository):
    pre_commit(repository, "validate-manifest", MANIFEST).ok()
    example = ROOT / "examples/pipelines/pre-commit-config.yaml"
    pre_commit(repository, "validate-config", example).ok()


def test_a_first_commit_is_checked_whole(repository):
    try_to_commit(repository, shop(color="blue")).fails("no-effect: color")
    assert "Passed" in try_to_commit(repository, shop(colour="blue")).ok().err


def test_a_commit_is_refused_only_for_its_own_findings(repository):
    commit(repository, shop(old=1))
    refused = try_to_commit(repository, shop(old=1, color="blue")).fails("no-effect: color")
    assert "no-effect: old" not in refused.err
    try_to_commit(repository, shop(old=1, colour="green")).ok()
    try_to_commit(repository).ok()


def test_a_mistake_that_is_staged_counts_although_its_repair_is_on_disk(repository):
    commit(repository)
    git(write(repository, shop(color="blue")), "add", "-A")
    write(repository, shop(colour="blue"))
    git_with_hooks(repository, "commit", "-m", "change").fails("no-effect: color")
    git_with_hooks(repository, "commit", "--all", "--allow-empty", "-m", "change").ok()


def test_a_commit_that_only_deletes_is_checked(repository):
    commit(repository, {"apps/shop/kustomization.yaml": {"resources": ["release.yaml"]}})
    (repository / "apps/shop/release.yaml").unlink()
    try_to_commit(repository).fails("release.yaml", "exit code: 2")


@pytest.mark.parametrize("staged", [{}, {"notes.yaml": "a: 1"}])
def test_all_files_finds_a_mistake_of_an_earlier_commit(repository, staged):
    commit(repository)
    pre_commit(repository, "run", "--all-files").ok()
    commit(repository, shop(color="blue"))
    commit(repository, {"README.md": "later"})
    git(write(repository, staged), "add", "-A")
    assert "no-effect: color" in pre_commit(repository, "run", "--all-files").fails().out


def test_a_range_reports_what_is_new_since_the_merge_base(repository):
    commit(repository, shop(old=1))
    git(repository, "switch", "-c", "topic")
    commit(repository, shop(old=1, color="blue"))
    commit(repository, {"README.md": "later"})
    git(repository, "switch", "main")
    commit(repository, shop())  # Against this tip, the old finding would look new.
    git(repository, "switch", "topic")
    said = pre_commit(repository, "run", "--from-ref", "main", "--to-ref", "HEAD").fails().out
    assert "no-effect: color" in said and "no-effect: old" not in said
    pre_commit(repository, "run", "--from-ref", "HEAD^", "--to-ref", "HEAD").ok()


def test_a_range_that_is_not_checked_out_is_an_error(repository):
    commit(repository)
    git(repository, "switch", "-c", "topic")
    commit(repository, shop(color="blue"))
    git(repository, "switch", "main")
    said = pre_commit(repository, "run", "--from-ref", "main", "--to-ref", "topic").fails().out
    assert "'topic' is not checked out" in said and "exit code: 2" in said


def test_a_push_is_checked_and_a_checkout_is_not(repository, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "origin")
    git(repository, "remote", "add", "origin", tmp_path / "origin")
    commit(repository)
    git(repository, "push", "origin", "main")
    commit(repository, shop(color="blue"))
    assert "no-effect: color" in git_with_hooks(repository, "push", "origin", "main").fails().out
    assert "helm-inlay" not in git_with_hooks(repository, "switch", "-c", "other").ok().err


def test_a_push_of_other_files_than_the_checked_ones_is_refused(repository, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "origin")
    git(repository, "remote", "add", "origin", tmp_path / "origin")
    commit(repository, shop(color="blue"))
    git(write(repository, shop(colour="blue")), "add", "-A")
    assert (
        "differs from what is pushed"
        in git_with_hooks(repository, "push", "origin", "main").fails().out
    )
    commit(repository)
    assert (
        "differs from what is pushed"
        in git_with_hooks(repository, "push", "origin", "HEAD~1:refs/heads/main").fails().out
    )
    git_with_hooks(repository, "push", "origin", "main").ok()


def test_a_users_args_add_to_the_hook_and_cannot_fix_its_revision(repository):
    commit(repository, shop(color="blue") | configuration(args=["--kube-version", "1.34"]))
    assert "no-effect: color" in pre_commit(repository, "run", "--all-files").fails().out
    commit(repository, configuration(args=["--against", "HEAD"]))
    assert "not allowed with" in pre_commit(repository, "run", "--all-files").fails().out
