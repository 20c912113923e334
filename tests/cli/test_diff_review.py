"""What a reviewer reads: the order, the grouping, changed texts, and the size of a comment."""

import pytest
from markdown_it import MarkdownIt

from helm_inlay.cli.common.coverage import Coverage
from helm_inlay.cli.common.markdown import COMMENT_BYTES
from helm_inlay.cli.common.terminal import Terminal
from helm_inlay.cli.diff.lines import Line
from helm_inlay.cli.diff.markdown import markdown
from helm_inlay.cli.diff.review import review_of
from helm_inlay.cli.diff.text import print_text
from helm_inlay.model.location import Location
from helm_inlay.views.diff.field_changes import field_changes
from helm_inlay.views.diff.object_change import Hazard, ObjectChange, ObjectId, ObjectVersion
from helm_inlay.views.diff.value_changes import Change, ReleaseChange, Side
from support.edited_fleets import literal
from support.two_clusters import Repository, app

COVERAGE = Coverage(9, ["lab", "prod"], ["a remote base"])
HAZARD = Hazard("uninstall", "prod", "HelmRelease old", "Flux uninstalls it", Location("o.yaml", 1))


def release(name, cluster="prod", kind="changed", **values):
    source = Location(f"{name}.yaml", 1)
    changes = [Change(key, *(Side(v, source) for v in sides)) for key, sides in values.items()]
    return ReleaseChange(name, cluster, kind, [], changes)


def config_map(name, old, new, **more):
    version, fields = ObjectVersion(None), field_changes({"data": old}, {"data": new})
    return ObjectChange(
        ObjectId("", "ConfigMap", "", name), "lab", version, version, fields, **more
    )


def refused(change):
    return [Line("broken", "size", "", "refused", "v.yaml:2")] * change.release.startswith("z")


@pytest.fixture
def text(capsys):
    def printed(review):
        print_text(review, COVERAGE, Terminal())
        return capsys.readouterr().out.splitlines()

    return printed


def test_hazards_come_first_and_what_could_not_be_seen_last(text):
    objects = [
        config_map("own", {"a": 1}, {"a": 2}),
        config_map("made", {"b": 1}, {"b": 2}, release="z", cause="the new chart"),
    ]
    review = review_of([release("z", tag=(1, 2))], objects, [HAZARD], (), refused)
    assert [line for line in text(review) if line[:1].strip()] == [
        "1 hazard, 1 finding, 1 release changed, 2 objects changed",
        "== Hazards",
        "! HelmRelease old in prod  o.yaml:1",
        "== Findings",
        "! size: refused",
        "== Releases",
        "z  prod",
        "== What charts render, because of the new chart",
        "ConfigMap made  lab",
        "== Other objects",
        "ConfigMap own  lab",
    ]
    comment = markdown(review, "HEAD", COVERAGE)
    order = ["uninstalls", "refused", "`tag`", "the new chart", "made", "own`", "a remote base"]
    assert sorted(order, key=comment.index) == order


def test_an_equal_change_stands_once_with_all_its_names_and_causes(text):
    changes = [
        release("cart", "lab", tag=(1, 2)),
        release("shop", "lab", tag=(1, 2)),
        release("shop", "prod", tag=(1, 2), size=(3, 4)),
    ]
    assert text(review_of(changes, [], [])) == [
        "2 releases",
        "  in lab: cart",
        "  in lab, prod: shop",
        "  ~ tag: 1 -> 2  cart.yaml:1; shop.yaml:1",
        "",
        "shop  prod",
        "  ~ size: 3 -> 4  shop.yaml:1",
    ]


def test_a_long_list_of_nearly_the_same_names_is_not_repeated(text):
    changes = [release(f"r{n}", tag=(1, 2), size=(3, 4)) for n in range(12)]
    lines = text(review_of([*changes, release("odd", tag=(1, 2))], [], []))
    assert lines[4:6] == ["12 releases", "  those named above, but for odd"]


def test_a_hazard_of_many_objects_names_them_all_in_a_few_lines(text):
    names = [f"r{n}" for n in range(90)]
    review = review_of([], [], [HAZARD._replace(subject=f"Deployment {n}") for n in names])
    assert text(review)[3:] == [
        "! 90 objects: Flux uninstalls it",
        f"    Deployment in prod: {', '.join(names)}",
    ]
    comment = markdown(review, "HEAD", COVERAGE)
    assert "<details>" not in comment and all(f"`{name}`" in comment for name in names)


def test_objects_that_differ_only_in_their_api_group_are_told_apart(text):
    core = config_map("same", {"a": 1}, {"a": 2})
    other = core._replace(object=core.object._replace(group="example.com"))
    lines = text(review_of([], [core, other], []))
    assert lines[0] == "2 objects changed" and "  ConfigMap.example.com in lab: same" in lines


def test_a_changed_text_has_the_line_numbers_of_its_file_at_each_revision(tmp_path):
    def cart(comment, word):
        rows = "".join(f"row {word if n == 5 else n}\n" for n in range(12))
        return comment + app("cart", literal("config", rows))

    fleet, file = Repository(tmp_path / "repository"), "bases/cart/release.yaml"
    old, new = cart("", "old"), cart("# one\n# two\n", "new")
    out = fleet.commit({file: old}).write({file: new}).run("diff").fails().out
    was, now = ([row.strip() for row in t.splitlines()].index("row 3") + 1 for t in (old, new))
    assert [line[6:] for line in out.splitlines()[2:]] == [
        f"@@ -{was},5 +{now},5 @@",
        *(" row 3", " row 4", "-row old", "+row new", " row 6", " row 7"),
    ]


@pytest.mark.parametrize(("hazards", "broken"), [(1, 4), (3000, 4), (1, 3000)])
def test_hazards_and_findings_are_never_folded_and_are_cut_last(hazards, broken):
    changes = [release(f"a{n}", **{f"k{k}": (n, "é" * 99) for k in range(30)}) for n in range(99)]
    changes += [release(f"z{n}") for n in range(broken)]
    many = [HAZARD._replace(message=f"harm {n}") for n in range(hazards)]
    objects = [config_map(f"c{n}", {"a": n}, {"a": "x" * 200}) for n in range(500)]
    comment = markdown(review_of(changes, objects, many, (), refused), "HEAD", COVERAGE)
    assert len(comment.encode()) <= COMMENT_BYTES
    assert comment.count("<details>") == comment.count("</details>")
    visible = comment.partition("<details>")[0]
    assert all(name in visible for name in ("`harm 0`", "`z0`", "`z1`", "`z2`", "`z3`"))
    assert "shows all" in comment and comment.endswith("- `a remote base`\n\n")


def test_a_users_text_stays_text_in_markdown():
    odd = "<img src=x> [a](b) | `` ``` *c* </details>"
    sides = (f"a\n{odd}\n", f"a\n```\n{odd}\n")
    changes = [release(odd, odd, **{odd: (odd, 1), "text": sides})]
    objects = [config_map(odd, {odd: 1}, {odd: 2}, release=odd, cause=odd)]
    hazard = Hazard("uninstall", odd, odd, odd, Location(odd))
    comment = markdown(review_of(changes, objects, [hazard]), odd, Coverage(1, [odd], [odd]))
    html = MarkdownIt().enable("table").render(comment)
    assert not any(tag in html for tag in ("<img", "<a ", "<em", "</details>"))
    assert html.count("<table>") == 2 and html.count("<pre>") == 1
