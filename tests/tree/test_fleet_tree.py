"""Where paths stand in the rendered tree, and what else it holds for Flux."""

import shutil

import pytest

from support import flux
from support.fleets import (
    COMPONENT,
    LAB,
    OURS,
    Fleet,
    adding,
    app,
    cluster_files,
    generator,
    git_source,
    operated,
    owner,
    setting,
    unsettled,
    variables,
    with_function,
)
from support.harness import commit, config_map, git, manifest, ref, release, snapshot

A, B = "clusters/a", "clusters/b"
MOVED = f"_inlay/{LAB}/flux-system"
PATCHED = {"patches": [setting("b: 2")]}
ARTIFACT = ("ExternalArtifact", "made")
SOURCE = ref(OURS[1], OURS[0], namespace="flux-system")


@pytest.fixture
def fleet(tmp_path, cluster):
    return Fleet(tmp_path, cluster)


def two_clusters(in_a, in_b):
    return {**cluster_files(*in_a, directory=A), **cluster_files(*in_b, directory=B)}


def without_index(folder):
    return {name: text for name, text in snapshot(folder).items() if name != ".helm-inlay-output"}


def test_a_left_path_takes_the_places_that_it_reads_from_rendered_ones(fleet):
    files = {
        **app("base"),
        "apps/left/kustomization.yaml": {"resources": ["../base"], "namePrefix": "left-"},
        "scan/bare/it.yaml": config_map("bare", ""),
        **app("inner", "scan/inner"),
        **app("deep", "scan/inner/deep"),
    }
    inside = [owner(name, f"./scan/{name}", targetNamespace=name) for name in ("bare", "inner")]
    left = [unsettled("left"), unsettled("scan", "./scan")]
    fleet.check(
        cluster_files(*left, owner("base"), *inside, owner("deep", "scan/inner/deep")), files
    )
    moved = [f"{MOVED}/{name}" for name in ("bare", "base", "inner")]
    assert fleet.rendered() == [*moved, LAB, "scan/inner/deep"]


def test_an_empty_path_stays_empty_whether_rendered_or_left(fleet):
    files = {f"apps/{name}/README.md": "" for name in ("one", "two")}
    fleet.check(cluster_files(owner("one"), unsettled("two")), files)


def test_flux_cannot_build_the_old_place_of_a_moved_path_and_so_prunes_nothing(fleet):
    old = owner("apps", "./apps", patches=[adding("/spec/timeout", "9m", "Kustomization")])
    listing = {"apps/kustomization.yaml": {"resources": ["it.yaml"]}, "apps/it.yaml": owner("one")}
    fleet.check(cluster_files(old), listing, app("one"))
    assert fleet.rendered() == [f"{MOVED}/apps", "apps/one", LAB]
    flux.build_path(fleet.out, old).fails("this-path-has-moved")


def test_a_path_that_needs_the_function_keeps_harmless_patches_if_it_cannot_move(fleet):
    files = {"apps/list/it.yaml": owner("one", **PATCHED), **with_function(app("one"), "apps/one")}
    fleet.check(cluster_files(unsettled("list")), files)
    assert fleet.rendered() == ["apps/one", LAB]
    fleet.write({"apps/list/it.yaml": owner("one", namePrefix="p-")})
    fleet.build().fails("needs the function", "flux-system/list, which declares it, is left")


def test_a_change_to_a_fleet_wide_patch_renames_nothing(tmp_path):
    def files(text):
        patch = adding("/spec/patches", [setting(text)], "Kustomization")
        return two_clusters(*[[owner("list", patches=[patch])]] * 2)

    children = {"apps/list/it.yaml": [owner("one"), owner("two")], **app("one"), **app("two")}
    fleet = Fleet(tmp_path).commit(files("b: 1"), children)
    fleet.build().ok()
    before = snapshot(fleet.out)
    fleet.commit(files("b: 2")).build().ok()
    after = snapshot(fleet.out)
    assert before.keys() == after.keys()
    changed = {
        name.split("/")[-2] for name in before if "/" in name and before[name] != after[name]
    }
    assert changed == {"one", "two"}


def test_building_one_cluster_keeps_the_others_byte_for_byte(fleet):
    fleet.commit(two_clusters([owner("one")], [owner("one")]), app("one")).build().ok()
    before = without_index(fleet.out)
    fleet.commit(app("one", values="a: 2")).build(B).ok()
    after = without_index(fleet.out)
    assert {name for name in before if before[name] != after[name]} == {f"{B}/manifests.yaml"}
    fleet.holds(B)
    fleet.build().ok()
    assert fleet.rendered() == ["apps/one", A, B]
    shutil.rmtree(fleet.root / B)
    fleet.build().ok()
    assert fleet.rendered() == ["apps/one", A]


def test_nothing_is_added_to_a_directory_that_flux_scans_for_another_cluster(fleet):
    files = two_clusters([unsettled("all", "./apps")], [owner("one", targetNamespace="b")])
    fleet.commit(files, {"apps/one/it.yaml": config_map("one", "")})
    fleet.build(A).ok()
    fleet.build(B).ok()
    fleet.holds(A, B)
    shutil.rmtree(fleet.out)
    fleet.build(B).ok()
    fleet.build(A).fails("apps/one/kustomization.yaml", "build them together")


@pytest.mark.parametrize("copy", [("repo/apps/**", ""), ("repo/**", "")], ids=["apps", "all"])
def test_clusters_that_share_a_generator_each_get_their_moved_paths(copy, fleet):
    top = "./apps" if copy[0] == "repo/**" else "."
    shared = [
        generator("made", copy),
        owner("one", f"{top}/one", ARTIFACT, patches=[setting("env: ${ENV}")]),
        owner("two", f"{top}/two", ARTIFACT),
        unsettled("three", f"{top}/three", source=ARTIFACT),
    ]
    owners = ([owner("shared", "./shared", postBuild=variables(ENV=env))] for env in "ab")
    hiding = {".sourceignore": "/*\n!/apps\n!/clusters\n!/shared\n!/.sourceignore\n"}
    apps = {**with_function(app("one"), "apps/one"), **app("two"), **app("three")}
    fleet.commit(two_clusters(*owners), {"shared/it.yaml": shared}, hiding, apps).build().ok()
    fleet.holds(A, B)
    assert {"apps/two", f"_inlay/{A}/flux-system/one"} <= set(fleet.rendered())


def test_a_generator_waits_for_a_source_that_a_later_path_declares(fleet):
    sources = [{"alias": name, "kind": OURS[0], "name": name} for name in (OURS[1], "later")]
    copies = [("flux-system/apps/one/**", ""), ("later/extra/values.txt", "values.txt")]
    owners = [generator("made", *copies, sources=sources), owner("one", "./", ARTIFACT), owner("z")]
    files = {"apps/z/it.yaml": git_source("later"), "extra/values.txt": "a: later"}
    fleet.check(cluster_files(*owners), files, app("one"), own_sources=["flux-system/later"])
    assert "apps/one" in fleet.rendered()


def test_a_path_made_of_two_directories_does_not_get_the_files_rendered_for_one_of_them(fleet):
    both = generator(
        "made", ("repo/apps/one/**", "x/"), ("repo/apps/two/**", "x/"), ("repo/apps/two/**", "y/")
    )
    owners = [both, owner("x", "./x", ARTIFACT), owner("two", targetNamespace="two")]
    files = {f"apps/{name}/{name}.yaml": config_map(name, "") for name in ("one", "two")}
    fleet.check(cluster_files(*owners), files)


def test_a_resource_set_gives_each_input_its_own_patched_path(fleet):
    template = owner(
        "<< inputs.name >>",
        "./apps/one",
        targetNamespace="<< inputs.name >>",
        patches=[setting("size: << inputs.size >>"), setting("env: ${ENV}")],
    )
    plain = config_map("<< inputs.name >>", {"size": "<< inputs.size | quote >>"})
    inputs = [{"name": "small", "size": 1}, {"name": "large", "size": 9}]
    made = operated("ResourceSet", "set", inputs=inputs, resources=[plain, template])
    files = cluster_files(made, postBuild=variables(ENV="lab"))
    fleet.check(files, with_function(app("one"), "apps/one"))
    assert fleet.rendered() == [f"{MOVED}/large", f"{MOVED}/small", LAB]
    assert fleet.spec_of("set")["resources"][0] == plain


def test_a_resource_set_is_not_written_out_if_a_variable_could_change_an_inputs_type(fleet):
    template = owner("one", postBuild=variables(N="<< inputs.n | quote >>"), **PATCHED)
    made = operated("ResourceSet", "set", inputs=[{"n": "${N}"}], resources=[template])
    said = fleet.check(cluster_files(made, postBuild=variables(N="3")), app("one"))
    assert "one is left for Flux" in said


def test_what_a_template_that_is_not_followed_may_name_is_copied(tmp_path):
    text = (
        "<< range $name := inputs.names >>\n---\nkind: Kustomization\nspec:\n"
        "  path: ./tenants/<< $name >>\n  sourceRef: {kind: GitRepository, name: flux-system}\n"
        "<< end >>\n"
    )
    preview = owner("pr-<< inputs.id >>", "./", ("GitRepository", "pr-<< inputs.id >>"))
    sets = [
        operated("ResourceSet", "text", resourcesTemplate=text),
        operated("ResourceSet", "previews", inputsFrom=[{"name": "prs"}], resources=[preview]),
    ]
    tenant = {"tenants/a/kustomization.yaml": {"resources": ["../../apps/base"]}, **app("base")}
    fleet = Fleet(tmp_path).commit(cluster_files(*sets, owner("one")), tenant, app("one"))
    fleet.build().ok()
    assert fleet.rendered() == ["apps/one", LAB]
    a = owner("a", "./tenants/a")
    assert flux.build_path(fleet.out, a).ok().out == flux.build_path(fleet.root, a).ok().out


@pytest.mark.parametrize("builds_without_it", [True, False])
def test_a_path_with_a_remote_base_is_left_with_all_that_it_names(builds_without_it, tmp_path):
    copying = {"source": {"name": "of-the-base"}, "targets": [{"select": {"name": "web"}}]}
    listing = {
        "resources": ["https://example.invalid/base.yaml", "it.yaml"],
        "patches": [adding("/spec/path", "./apps/three", "Kustomization", name="of-the-base")],
        "replacements": [] if builds_without_it else [copying],
    }
    ingress = manifest("networking.k8s.io/v1", "Ingress", "web", spec={"path": "/"})
    copied = {
        "apps/remote/kustomization.yaml": listing,
        "apps/remote/it.yaml": [owner("two"), ingress],
        **app("three"),
        **({} if builds_without_it else app("two")),
    }
    fleet = Fleet(tmp_path).commit(
        cluster_files(owner("remote"), owner("one")), copied, app("one"), app("two")
    )
    assert "it has the remote base" in fleet.build().ok().err
    assert fleet.rendered() == ["apps/one", *["apps/two"] * builds_without_it, LAB]
    for name in copied:
        assert (fleet.out / name).read_bytes() == (fleet.root / name).read_bytes()


def chart(name, *dependencies):
    near = [{"name": d, "version": "1.0.0", "repository": f"file://../{d}"} for d in dependencies]
    data = {"apiVersion": "v2", "name": name, "version": "1.0.0", "dependencies": near}
    return {f"charts/{name}/Chart.yaml": data, f"charts/{name}/templates/it.yaml": "{{ .x }}"}


def test_charts_come_with_their_values_files_and_dependencies_and_nothing_is_added(fleet):
    spec = {"chart": "./charts/web", "valuesFiles": ["values/lab.yaml"], "sourceRef": SOURCE}
    files = {
        **chart("web", "library"),
        **chart("library", "deep"),
        **chart("deep"),
        **chart("unused"),
        "values/lab.yaml": "a: 1",
        "charts/web/crds/it.yaml": config_map("crd", ""),
        "apps/web/it.yaml": release("web", chartRef=None, chart={"spec": spec}),
    }
    fleet.check(cluster_files(owner("web"), owner("crds", "./charts/web/crds")), files)
    assert len(fleet.deployed().charts["HelmRelease apps/web"]) == 8
    assert not (fleet.out / "charts/unused").exists()


def test_a_chart_of_a_source_with_our_name_in_another_namespace_claims_nothing(tmp_path):
    spec = {"chart": "./", "sourceRef": ref(OURS[1], OURS[0])}
    files = {"apps/web/it.yaml": release("web", chartRef=None, chart={"spec": spec})}
    fleet = Fleet(tmp_path).commit(cluster_files(owner("web")), files)
    fleet.build().ok()
    assert fleet.rendered() == ["apps/web", LAB]


def test_a_file_that_flux_would_hide_by_default_stays_visible_if_the_source_showed_it(fleet):
    listing = {"configMapGenerator": [{"name": "logo", "files": ["logo.png"]}]}
    files = {"apps/one/kustomization.yaml": listing, "apps/one/logo.png": b"\x89PNG"}
    fleet.check(cluster_files(unsettled("one")), files, {".sourceignore": "*.md"})


def test_a_path_moves_to_where_its_source_serves_it(fleet):
    source = git_source(ignore="/*\n!/clusters\n!/apps\n/apps/scan/draft.yaml")
    scan = {f"apps/scan/{name}.yaml": config_map(name, "") for name in ("live", "draft")}
    files = cluster_files(owner("one", **PATCHED), owner("scan"), source=source)
    fleet.check(files, scan, app("one"))
    assert f"{LAB}/_inlay/flux-system/one" in fleet.rendered()


def test_a_sparse_checkout_gets_moved_paths_and_all_of_its_directories(tmp_path):
    source = git_source(sparseCheckout=[LAB, "apps"])
    fleet = Fleet(tmp_path).commit(
        cluster_files(owner("one", **PATCHED), source=source), app("one")
    )
    fleet.build().ok()
    assert fleet.rendered() == [LAB, f"{LAB}/_inlay/flux-system/one"]
    assert list((fleet.out / "apps").iterdir())
    fleet.write({**app("two", "other"), f"{LAB}/more.yaml": owner("two", "./other")})
    fleet.build().fails("`sparseCheckout` leaves it out")


def test_links_and_files_that_git_ignores_are_not_there_for_flux(fleet):
    fleet.commit(cluster_files(owner("scan")), {".gitignore": "local.yaml"}, app("one"))
    fleet.write({f"apps/scan/{name}.yaml": config_map(name, "") for name in ("live", "local")})
    (fleet.root / "apps/scan/link.yaml").symlink_to("../one/release.yaml")
    fleet.build().ok()
    names = [name for name in fleet.deployed().objects if " apps/" in name]
    assert names == ["ConfigMap apps/live"]
    fleet.write({"apps/scan/kustomization.yaml": {"resources": ["link.yaml"]}})
    fleet.build().fails("apps/scan/kustomization.yaml:2", "symbolic link")


def test_a_path_that_reads_an_include_is_left_and_the_others_are_rendered(tmp_path):
    source = git_source(include=[{"repository": {"name": "theirs"}, "toPath": "scan/theirs"}])
    files = {
        "scan/it.yaml": config_map("ours", ""),
        "apps/over/kustomization.yaml": {"resources": ["../../scan/theirs/base"]},
    }
    component = {"components": ["../gone"], "ignoreMissingComponents": True}
    owners = [owner("scan", "./scan"), owner("over"), owner("all", "./scan/theirs/app")]
    fleet = Fleet(tmp_path).commit(
        cluster_files(*owners, owner("one", **component), source=source), files, app("one")
    )
    assert "3 left to Flux" in fleet.build().ok().err
    assert fleet.rendered() == [f"{MOVED}/one", LAB]
    assert files.keys() <= snapshot(fleet.out).keys()
    assert (
        not (fleet.out / "scan/theirs").exists()
        and not (fleet.out / "scan/kustomization.yaml").exists()
    )


@pytest.mark.parametrize("make", [owner, unsettled])
def test_a_submodule_must_be_checked_out_if_flux_gets_it(make, fleet, tmp_path):
    commit(tmp_path / "module", {"it.yaml": config_map("module", "")})
    files = cluster_files(make("scan"), source=git_source(recurseSubmodules=True))
    fleet.commit(files, {"apps/scan/it.yaml": config_map("ours", "")})
    local = ["-c", "protocol.file.allow=always"]
    git(fleet.root, *local, "submodule", "add", "-q", tmp_path / "module", "apps/scan/module")
    fleet.check()
    git(fleet.root, "submodule", "deinit", "-q", "-f", "apps/scan/module")
    fleet.build().fails("the submodule apps/scan/module is not checked out")


def test_images_that_versions_of_flux_combine_differently_are_left(fleet):
    own = {"images": [{"name": "web", "newName": "mine"}]}
    owners = [
        owner("one", images=[{"name": "web", "newTag": "2"}]),
        owner("two", images=[{"name": "web", "newName": "theirs", "newTag": "2"}]),
    ]
    said = fleet.check(cluster_files(*owners), app("one", **own), app("two", **own))
    assert "one is left for Flux to build: both it and its path set the image web" in said
    assert fleet.rendered() == [f"{MOVED}/two", LAB]


def test_fields_that_flux_skips_in_a_kustomization_do_not_stop_the_build(fleet):
    files = {
        **app("one", note="mine"),
        **app("two", generatorOptions={"note": "mine"}),
        "apps/empty/kustomization.yaml": "",
    }
    fleet.check(cluster_files(owner("one"), owner("two"), owner("empty")), files)
    assert "apps/one" in fleet.rendered()


@pytest.mark.parametrize("needs_function", [False, True])
def test_a_namespace_that_the_path_sets_last_is_not_lost_to_the_target(needs_function, fleet):
    patch = adding("/metadata/namespace", "own", "ConfigMap", name="mine")
    files = {
        "apps/one/kustomization.yaml": {"resources": ["it.yaml"], "patchesJson6902": [patch]},
        "apps/one/it.yaml": [config_map("mine", ""), release()],
        **cluster_files(owner("one", targetNamespace="target")),
    }
    if needs_function:
        fleet.commit(with_function(files, "apps/one")).build().fails(
            "overrides the targetNamespace"
        )
    else:
        assert "overrides the targetNamespace" in fleet.check(files)


def test_a_component_of_a_left_path_is_copied(fleet):
    part = {"part/kustomization.yaml": {**COMPONENT, "commonAnnotations": {"part": "on"}}}
    fleet.check(cluster_files(unsettled("one", components=["../../part"])), part, app("one"))
