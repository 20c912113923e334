"""`diff` on a repository with clusters."""

import os
import re
import shutil

import pytest

from support.edited_fleets import DISABLED, config_map, kustomization, literal
from support.harness import commit, git, helm_values, write
from support.two_clusters import CLUSTERS, FILES, Repository, app

LAB, PROD = CLUSTERS
SHOP, CART = "bases/shop/release.yaml", "bases/cart/release.yaml"
OWN_CHART = (
    "chart: ./charts/cart, sourceRef: "
    "{kind: GitRepository, name: flux-system, namespace: flux-system}"
)


@pytest.fixture
def fleet(tmp_path):
    return Repository(tmp_path / "repository")


def lines(fleet, *arguments):
    return fleet.run("diff", "--values", *arguments).fails().out.splitlines()


def changes(fleet, *arguments, part="values"):
    done = fleet.run("diff", *arguments, "-o", "json")
    assert done.code == bool(done.json["releases"]), done.err
    return {
        (release["release"], release["cluster"], change["path"]): tuple(
            change[side] and change[side].get("value") for side in ("old", "new")
        )
        for release in done.json["releases"]
        for change in release[part]
    }


def test_no_change_prints_only_what_it_covers(fleet):
    done = fleet.replace(SHOP, "values:", "values: # a comment").run("diff").ok()
    assert (done.out, done.err) == ("", "helm-inlay: covers 4 releases in 2 clusters\n")


def test_a_change_that_reaches_many_clusters_is_shown_once(fleet):
    fleet.replace(SHOP, "tag: one", "tag: two").replace(
        "config/prod/settings.yaml", ": prod", ": eu"
    )
    assert lines(fleet) == [
        "apps/shop  lab, prod",
        f"  ~ image.tag: one -> two  {SHOP}:11",
        "  in prod:",
        f"    ~ zone: prod -> eu  {SHOP}:12, ${{ZONE}} from config/prod/settings.yaml:6",
    ]


def test_a_changed_chart_version_or_source_is_a_change(fleet):
    fleet.replace(SHOP, "chart: shop, version: 1.0.0", "chart: store, version: 2.0.0")
    fleet.replace("config/lab/charts.yaml", "charts.example", "user:hunter2@mirror.example")
    source = "https://charts.example.com", "https://mirror.example.com"
    assert changes(fleet, "overlays/lab", part="chart") == {
        ("apps/shop", LAB, "chart"): ("shop", "store"),
        ("apps/shop", LAB, "version"): ("1.0.0", "2.0.0"),
        ("apps/shop", LAB, "source"): source,
        ("apps/cart", LAB, "source"): source,
    }
    assert f"  ~ (chart version): 1.0.0 -> 2.0.0  {SHOP}:7" in lines(fleet)


def test_a_new_tag_of_a_chart_in_another_path_is_a_change(fleet):
    source = FILES["config/lab/charts.yaml"].replace("HelmRepository", "OCIRepository")
    text = re.sub(r"chart: \{spec.*", "chartRef: {kind: OCIRepository, name: charts}", FILES[CART])
    fleet.commit({"config/lab/oci.yaml": source.replace("1h,", "1h, ref: {tag: v1},"), CART: text})
    fleet.replace("config/lab/oci.yaml", "v1}", "v2}")
    assert changes(fleet, part="chart") == {("apps/cart", LAB, "tag"): ("v1", "v2")}


@pytest.mark.parametrize(
    ("file", "is_change"),
    [
        ("charts/cart/values.yaml", True),
        ("charts/common/templates/a.tpl", True),
        ("envs/big.yaml", True),
        ("charts/other/Chart.yaml", False),
    ],
)
def test_the_files_of_a_chart_in_this_repository_count(fleet, file, is_change):
    dependency = "dependencies: [{name: common, repository: 'file://../common'}]\n"
    fleet.commit(
        {
            CART: app("cart", "a: 1\n", chart=f"{OWN_CHART}, valuesFiles: [./envs/big.yaml]"),
            "charts/cart/Chart.yaml": f"name: cart\n{dependency}",
            "charts/common/Chart.yaml": "name: common\n",
            "envs/big.yaml": "a: 1\n",
        }
    )
    found = changes(fleet.write({file: "a: 2\n"}), part="chart")
    assert list(found) == [("apps/cart", cluster, "files") for cluster in CLUSTERS] * is_change


def test_added_and_removed_releases_and_deleted_directories(fleet):
    shutil.rmtree(fleet.folder / "bases/cart")
    fleet.write({"overlays/lab/new.yaml": app("new", "a: 1\n")})
    fleet.replace("overlays/lab/kustomization.yaml", "../../bases/cart", "new.yaml")
    fleet.replace("overlays/prod/kustomization.yaml", ", ../../bases/cart", "")
    titles = [line for line in lines(fleet) if line[:1].strip()]
    assert titles == ["apps/cart (removed)  lab, prod", "apps/new (added)  lab"]
    assert changes(fleet, "bases/cart") == {
        ("apps/cart", c, "replicas"): (1, None) for c in CLUSTERS
    }

    shutil.rmtree(fleet.commit().folder / PROD)
    for directory in (".", PROD):
        assert {key[:2] for key in changes(fleet, directory)} == {("apps/shop", PROD)}


def test_only_the_changed_items_of_a_list_or_lines_of_a_text_are_shown(fleet):
    def cart(env, middle):
        items = "".join(f"- {{name: {name}, value: {value}}}\n" for name, value in env)
        return {CART: app("cart", f"env:\n{items}" + literal("text", f"a\n{middle}\nc\n"))}

    fleet.commit(cart([("A", 1), ("B", 2), ("C", 3), ("D", 4)], "b"))
    fleet.write(cart([("A", 1), ("NEW", 0), ("B", 5), ("D", 4)], "x"))
    assert [line.strip().partition("  ")[0] for line in lines(fleet)[1:]] == [
        "+ env[1]: {name: NEW, value: 0}",
        "~ env[2].value: 2 -> 5",
        "- env[2]: {name: C, value: 3}",
        "~ text:",
        "@@ -15,3 +15,3 @@",
        "a",
        "-b",
        "+x",
        "c",
    ]
    change = fleet.run("diff", LAB, "-o", "json").json["releases"][0]["values"][0]
    assert (len(change["old"]["value"]), len(change["new"]["value"])) == (4, 4)
    assert [item["path"] for item in change["items"]] == ["env[1]", "env[2].value", "env[2]"]


def site(text, marks=""):
    return {"config/lab/site.yaml": config_map("site", literal("values.yaml", text), marks=marks)}


def unknown(name="outside", more=""):
    post_build = f"postBuild: {{substituteFrom: [{{kind: Secret, name: {name}}}]{more}}}\n"
    return {f"{LAB}/config.yaml": kustomization("config", "config/lab", post_build)}


def through_a_parent(text):
    parent = "postBuild: {substituteFrom: [{kind: Secret, name: outside}]}\n"
    child = kustomization("config", "config/lab", f"postBuild: {{substitute: {{X: '{text}'}}}}\n")
    return {f"{LAB}/config.yaml": kustomization("parent", "parent", parent), "parent/c.yaml": child}


@pytest.mark.parametrize(
    ("before", "after", "shown"),
    [
        (site("a: 1\n${X}\n"), site("a: 1\n${Y}\n"), "-${X}\n      +${Y}"),
        (site("a: ${X}\n"), site('a: "${X}"\n'), '"${X}" (bare) -> "${X}" (quoted)'),
        (site("a: ${X}\n"), site("a: ${X}\n", DISABLED), '(bare) -> "${X}" (not substituted)'),
        (site("a: ${X}\n"), unknown("other"), "from Secret outside) -> "),
        (site("a: 1\n${X}\n"), unknown("other"), "from Secret other"),
        (site("a: ${X}\n") | through_a_parent("a.${D}"), through_a_parent("b.${D}"), "b.${D}"),
    ],
    ids=["whole line", "quotes", "disabled", "other Secret", "in an unread text", "known in part"],
)
def test_a_change_counts_even_if_only_flux_can_work_out_the_value(fleet, before, after, shown):
    fleet.commit(unknown() | before).write(after)
    title, *rest = lines(fleet)
    change = "\n".join(rest)
    assert title == "apps/shop  lab" and shown in change


def test_an_unknown_variable_changes_nothing_for_the_values_beside_it(fleet):
    fleet.commit(unknown() | site("a: $${X}\n")).write(site("a: $${X}\nb: ${Y}\n"))
    assert changes(fleet) == {("apps/shop", LAB, "b"): (None, "${Y}")}


def test_a_reference_that_may_override_many_values_takes_two_lines(fleet):
    fleet.commit(site("a: 1\nb: 2\nc: 3\nd: 4\n"))
    fleet.replace(SHOP, "name: site}", "name: site}, {kind: Secret, name: s}")
    assert lines(fleet, LAB)[1:] == [
        "  + (valuesFrom): [Secret s]  references that only Flux reads",
        "  ~ (4 values): as written -> as written, unless Secret s sets it",
    ]


def test_a_failure_is_not_taken_for_a_removal(fleet):
    broken = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: site, namespace: apps}\ndata: [\n"
    fleet.write({"config/lab/site.yaml": broken}).run("diff").fails("site.yaml", code=2)
    fleet.write({**FILES, "config/lab/charts.yaml": FILES["config/lab/charts.yaml"] + "a: [\n"})
    fleet.run("diff").fails("charts.yaml", code=2)
    fleet.write({**FILES, f"{PROD}/more.yaml": broken})
    fleet.run("diff", "bases").fails(f"{PROD}/more.yaml", code=2)
    done = fleet.commit().replace(CART, "replicas: 1", "replicas: 2").run("diff", "bases")
    assert done.fails(f"{PROD}/more.yaml").out.startswith(f"apps/cart  {LAB}\n")

    fleet.commit(FILES).write({CART: FILES[CART] + "sops: {mac: 'ENC[x]'}\n"})
    assert "encrypted" in fleet.run("diff").ok().err


def test_only_the_paths_that_a_change_can_reach_are_built(fleet, tmp_path):
    names = [f"app{number}" for number in range(4)]
    variables = "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}\n"
    files = {f"{LAB}/{name}.yaml": kustomization(name, name, variables) for name in names}
    files |= {f"{name}/release.yaml": app(name, "a: 1\n") for name in names}
    files["app1/release.yaml"] = app("app1", "a: ${ZONE}\n")
    files["app2/inlay.yaml"] = helm_values(layers=[{"file": "../layer.yaml"}])
    files["app2/kustomization.yaml"] = "resources: [release.yaml]\ntransformers: [inlay.yaml]\n"
    fleet.commit({**files, "layer.yaml": "b: 1\n"})
    log = tmp_path / "log"
    script = f'#!/bin/bash\nset -o pipefail\n{shutil.which("kustomize")} "$@" | tee -a {log}\n'
    (write(tmp_path, {"bin/kustomize": script}) / "bin/kustomize").chmod(0o755)

    def built(file, text):
        log.write_text("")
        env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
        done = fleet.write({file: text}).run("diff", "-o", "json", env=env)
        fleet.commit()
        assert done.json["coverage"]["releases"] == 8
        found = re.findall(r"(?ms)^kind: HelmRelease\n.*?^  name: (\w+)", log.read_text())
        return sorted(set(found)), [release["release"][5:] for release in done.json["releases"]]

    assert built("README.md", "text") == ([], [])
    assert built("app0/release.yaml", app("app0", "a: 2\n")) == (["app0"], ["app0"])
    assert built("layer.yaml", "b: 2\n") == (["app2"], ["app2"])
    # A layer may use any variable, and cart shares its path with shop.
    assert built(
        "config/lab/settings.yaml", config_map("settings", "ZONE: x\n", "flux-system")
    ) == (
        ["app1", "app2", "cart", "shop"],
        ["app1", "shop"],
    )
    assert built(*site("site: x\n").popitem()) == (["app2", "cart", "shop"], ["shop"])


def test_a_submodule_is_compared_by_its_commit_and_by_its_files(fleet, tmp_path):
    commit(tmp_path / "other", {"release.yaml": app("extra", "a: 1\n")})
    add = ["-c", "protocol.file.allow=always", "submodule", "add", "-q"]
    git(fleet.folder, *add, str(tmp_path / "other"), "vendor")
    fleet.replace(f"{LAB}/sync.yaml", "{interval: 1h,", "{interval: 1h, recurseSubmodules: true,")
    fleet.commit({f"{LAB}/vendor.yaml": kustomization("vendor", "vendor")})
    assert changes(fleet) == {}
    want = {("apps/extra", LAB, "a"): (1, 2)}
    assert changes(fleet.replace("vendor/release.yaml", "a: 1", "a: 2")) == want
    commit(fleet.folder / "vendor")
    assert changes(fleet) == changes(fleet, "vendor") == want
    assert changes(fleet.commit(), "--against", "HEAD~") == want


@pytest.mark.parametrize(
    ("releases", "keys", "length"), [(1, 2, 1), (400, 3, 50), (3, 600, 200), (2, 3, 40_000)]
)
def test_the_markdown_fits_a_comment_with_its_summary_first(fleet, releases, keys, length):
    def apps(end):
        values = "".join(f"k{n}: '|`<{'é' * length}{end}'\n" for n in range(keys))
        return {
            CART: "".join(
                app(f"cart{n}", values.replace(end, f"{end}{n}")) for n in range(releases)
            )
        }

    text = (
        fleet.commit(apps("old")).write(apps("new")).run("diff", LAB, "-o", "markdown").fails().out
    )
    assert len(text.encode()) <= 65_536
    assert re.match(rf"\*\*{releases} releases? changed\*\* against `HEAD`. This covers", text)
    assert text.count("<details>") == text.count("</details>")
    rows = [re.split(r"(?<!\\)\|", row) for row in text.splitlines() if row.startswith("| `k")]
    assert rows and all(len(row) == 6 and "old" in row[2] and "new" in row[3] for row in rows)
    assert ("more; `helm-inlay diff` shows all" in text) == (len(rows) < releases * keys)
