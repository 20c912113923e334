"""`--against REV...` compares with the merge base."""

import pytest

from support.harness import git
from support.two_clusters import Repository


@pytest.fixture
def branch(tmp_path):
    """The branch changes the shop, and `trunk` has since changed the cart."""
    fleet = Repository(tmp_path / "repository")
    git(fleet.folder, "checkout", "-qb", "trunk")
    fleet.replace("bases/cart/release.yaml", "replicas: 1", "replicas: 2").commit()
    git(fleet.folder, "checkout", "-qb", "topic", "HEAD~")
    return fleet.replace("bases/shop/release.yaml", "tag: one", "tag: two").commit()


def test_the_merge_base_leaves_out_what_the_other_branch_did(branch):
    done = branch.run("diff", "--against", "trunk...", "-o", "json")
    assert {one["release"] for one in done.json["releases"]} == {"apps/shop"}
    assert "ancestor" not in done.err


@pytest.mark.parametrize("command", [["diff"], ["check", "--offline"]])
def test_a_revision_that_is_no_ancestor_gets_one_line(branch, command):
    assert branch.run(*command, "--against", "trunk").err.count("`--against trunk...`") == 1
    assert "ancestor" not in branch.run(*command, "--against", "HEAD~").err


def test_a_merge_base_that_cannot_be_found_is_an_error(branch):
    branch.run("diff", "--against", "nope...").fails("'nope' is not a revision", code=2)
    branch.run("diff", "--against", "trunk...topic").fails("nothing after the dots", code=2)
    git(branch.folder, "checkout", "-q", "--orphan", "alone")
    branch.commit().run("diff", "--against", "trunk...").fails("no commit in common", code=2)
