"""Our own commands render a package as kpt does, and run nothing else unless they may."""

import shutil

import pytest

from helm_inlay.engine.options import Options
from helm_inlay.files.file_view import Disk
from helm_inlay.kpt.render import is_package, render
from helm_inlay.model.errors import InlayError, RunError
from support.harness import LOCAL, helm_values, manifest, release, run, snapshot, write
from support.programs import need

OURS = {"exec": "helm-inlay"}


def kptfile(*mutators, **pipeline):
    pipeline = {"mutators": list(mutators), **pipeline}
    return manifest("kpt.dev/v1", "Kptfile", "package", None, LOCAL, pipeline=pipeline)


def package(folder, *mutators, name="app", **pipeline):
    need("kpt")
    files = {
        "Kptfile": kptfile(*mutators, **pipeline),
        ".krmignore": "values.yaml\n",
        "values.yaml": f"# comment\n{name}: file\n",
        "inlay.yaml": helm_values(name, LOCAL, layers=[{"file": "values.yaml"}]),
        "release.yaml": release(name, values={"own": 1}),
    }
    return write(folder, files)


def drive(folder, **options):
    before = snapshot(folder)
    rendering = render(str(folder), Options(**options), str(folder))
    assert snapshot(folder) == before
    return rendering


def as_kpt_does(folder, **options):
    rendering, expected = drive(folder, **options), snapshot(folder)
    expected.update({name: content.decode() for name, content in rendering.files.items()})
    run("kpt", "fn", "render", "--allow-exec", folder).ok()
    assert snapshot(folder) == {k: v for k, v in expected.items() if k not in rendering.deleted}
    return rendering


def sources(folder, *flags):
    answer = run("helm-inlay", "explain", folder, "-o", "json", *flags).ok().json["releases"]
    return {(each["name"], row["path"]): row["source"] for each in answer for row in each["values"]}


def values(rendering):
    return {item.name: item.data["spec"].get("values") for item in rendering.manifests}


def test_subpackages_and_deleted_files_come_out_as_under_kpt(tmp_path):
    package(tmp_path, {**OURS, "configPath": "inlay.yaml"})
    package(tmp_path / "sub", OURS, name="sub")
    lines = sources(tmp_path)
    assert (lines["sub", "sub"], lines["app", "own"]) == ("sub/values.yaml:2", "release.yaml:12")
    rendering = as_kpt_does(tmp_path)
    assert values(rendering) == {
        "sub": {"own": 1, "sub": "file", "app": "file"},
        "app": {"own": 1, "app": "file"},
    }
    assert not any(item.annotations for item in rendering.manifests)
    write(tmp_path, {"inlay.yaml": helm_values("app", LOCAL)})
    assert as_kpt_does(tmp_path).deleted == {"apps_app.inlay.yaml"}


def test_a_release_that_the_step_excludes_is_shown_as_it_stands(tmp_path):
    package(tmp_path, {**OURS, "exclude": [{"name": "other"}]})
    write(tmp_path, {"other.yaml": release("other", values={"own": 2})})
    rendering = as_kpt_does(tmp_path)
    assert values(rendering)["other"] == {"own": 2}
    assert set(sources(tmp_path)) == {("app", "own"), ("app", "app"), ("other", "own")}


def test_variables_are_spelt_as_kpt_spells_them(tmp_path):
    package(tmp_path, {**OURS, "configMap": {"v": "SPELT"}})
    layers = [{"valuesExpr": "vars.v", "targetPath": "v"}]
    text = (tmp_path / "Kptfile").read_text().replace("SPELT", "1.10")
    write(tmp_path, {"Kptfile": text, "inlay.yaml": helm_values("app", LOCAL, layers=layers)})
    assert values(drive(tmp_path, variables={"v": "given"}))["app"]["v"] == "given"
    assert values(as_kpt_does(tmp_path))["app"]["v"] == "1.10"


@pytest.mark.parametrize(
    "steps",
    [[], [{"image": "localhost:5000/a/helm-inlay:v1@sha256:00"}], [{"exec": "'/a b/helm-inlay'"}]],
)
def test_it_makes_no_difference_how_our_step_is_declared(tmp_path, steps):
    rendering = drive(package(tmp_path, *steps))
    assert values(rendering) == {"app": {"own": 1, "app": "file"}}
    assert "Kptfile" not in rendering.files


@pytest.mark.parametrize(
    "step",
    [
        {"exec": "helm-inlay-lint"},
        {"exec": "helm-inlay/run"},
        {"exec": "env helm-inlay"},
        {"exec": "helm-inlay install"},
        {"image": "localhost/helm-inlay/other"},
        {"image": "localhost/other:helm-inlay"},
        {"image": "helm-inlay:5000/other"},
        {"image": "localhost/helm-inlay", "exec": "cat"},
    ],
)
def test_another_function_is_named_and_not_run(tmp_path, step):
    package(tmp_path, OURS)
    package(tmp_path / "sub", OURS, name="sub", validators=[step])
    with pytest.raises(RunError, match=r"^sub/Kptfile:11: .*--allow-exec") as failure:
        drive(tmp_path)
    assert all(name in str(failure.value) for name in step.values())


def test_with_permission_kpt_runs_the_others_in_their_turn(tmp_path):
    package(tmp_path, {"exec": "sed 's/own: 1/own: 2/'"}, OURS, validators=[{"exec": "false"}])
    with pytest.raises(InlayError, match=r'(?s)kpt failed.*FAIL. "false"'):
        drive(tmp_path, allow_exec=True)
    package(tmp_path, OURS, {"exec": "sed 's/app: file/app: later/;s/name: package/name: p/'"})
    rendering = drive(tmp_path, allow_exec=True)
    assert values(rendering) == {"app": {"own": 1, "app": "later"}}
    assert sources(tmp_path, "--allow-exec")["app", "app"].startswith("release.yaml:")
    assert b"name: p\n" in rendering.files["Kptfile"]
    assert b"exec: helm-inlay\n" in rendering.files["Kptfile"]


@pytest.mark.parametrize("config", ["link/Kptfile", "../other/Kptfile", "/inlay.yaml"])
def test_a_config_path_brings_no_other_package_in(tmp_path, config):
    folder = package(tmp_path / "package", {**OURS, "configPath": config})
    (folder / "link").symlink_to(package(tmp_path / "other", {"exec": "cat"}))
    with pytest.raises(InlayError, match="package/Kptfile: configPath"):
        render(str(folder), Options(), str(tmp_path))


def test_our_errors_arrive_as_they_are(tmp_path):
    (package(tmp_path, OURS) / "values.yaml").unlink()
    with pytest.raises(RunError, match=r"there is no file values\.yaml"):
        drive(tmp_path)


@pytest.mark.parametrize("name", ["release.yaml", "values.yaml", "Kptfile", ".krmignore"])
def test_no_link_leads_out_of_the_root(tmp_path, name):
    folder = package(tmp_path / "package", OURS)
    shutil.move(folder / name, tmp_path / name)
    (folder / name).symlink_to(tmp_path / name)
    with pytest.raises(InlayError, match="leads outside the root"):
        drive(folder)
    assert values(render(str(folder), Options(), str(tmp_path)))["app"]["app"] == "file"


def test_beside_a_kustomization_only_a_pipeline_makes_a_package(tmp_path):
    files = {"a/Kptfile": kptfile(), "b/Kptfile": kptfile(), "c/Kptfile": kptfile({"exec": "x"})}
    write(tmp_path, files | {f"{name}/kustomization.yaml": "{}" for name in "bcd"})
    assert [name for name in "abcd" if is_package(Disk(str(tmp_path)), name)] == ["a", "c"]
