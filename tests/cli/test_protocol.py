"""The function's input and output, its errors and its limits."""

import json
import os
import pty
import resource
import sys

import pytest

from support.harness import config_map, helm_values, parse, ref, release, resource_list, run, write

ITEMS = [release(valuesFrom=[ref("v")]), config_map("v", "a: 1")]
LIST = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": ITEMS}


@pytest.mark.parametrize(
    "text",
    [
        resource_list(ITEMS),
        "\ufeff" + resource_list(ITEMS).replace("\n", "\r\n"),
        "---\n" + resource_list(ITEMS).rstrip(),
        resource_list(ITEMS).replace("\n  ", "\n    ").replace("\n- ", "\n  - "),
        json.dumps(LIST),
        json.dumps({**LIST, "note": "😀"}, indent="\t"),
    ],
    ids=["block", "bom-crlf", "marker", "indented", "json", "json-tabs-emoji"],
)
def test_any_spelling_of_the_list_gives_the_same_values(text):
    assert run("helm-inlay", stdin=text).values == {"a": 1}


def test_untouched_items_pass_through_as_the_text_they_came_in():
    odd = (
        "- kind: Odd   # mine\n  apiVersion: x/v1\n  metadata: {name: 'o'}\n  a: &x 0755\n  b: "
        "*x\n  c: =\n"
    )
    assert odd in run("helm-inlay", stdin=resource_list(ITEMS) + odd).ok().out


def test_an_anchor_may_be_shared_between_items():
    text = resource_list(ITEMS).replace("  spec:\n", "  spec: &spec\n")
    other = "- {apiVersion: x/v1, kind: Other, metadata: {name: o}, spec: *spec}\n"
    result = run("helm-inlay", stdin=text + other)
    assert (result.values, result.find("Other")["spec"]) == ({"a": 1}, ITEMS[0]["spec"])


@pytest.mark.parametrize("version", ["v2", "v2beta2", "v2beta1"])
def test_each_release_version_is_inlined(version, inlay):
    assert inlay([release(version=version, valuesFrom=[ref("v")]), ITEMS[1]]).values == {"a": 1}


def test_a_release_of_another_group_is_left_alone(inlay):
    other = {**ITEMS[0], "apiVersion": "helm.fluxcd.io/v1"}
    assert inlay([other, ITEMS[1]]).items == [other, ITEMS[1]]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\n",
        "[]",
        "a: [",
        "kind: ResourceList\n",
        "kind: Pod\n",
        "kind: ResourceList\nitems: [1]\n",
        b"\xff\xfe",
    ],
)
def test_input_that_is_no_list_fails_and_prints_nothing(text):
    assert run("helm-inlay", stdin=text).fails("stdin").out == ""


def test_one_run_reports_every_error_and_returns_its_input(inlay):
    items = [release("one"), release("two", valuesFrom=[ref("v")]), config_map("v", "a: [")]
    result = inlay(
        items,
        files={"bad.yaml": "a: 1\nb: ]\n"},
        layers=[{"file": "gone.yaml"}, {"file": "bad.yaml"}],
    )
    result.fails(
        "release apps/one: layer 1 of HelmValues values: there is no file gone.yaml",
        "release apps/one: layer 2 of HelmValues values: bad.yaml:2: bad YAML",
        "release apps/two: valuesFrom[0]: ConfigMap apps/v key values.yaml:2: bad YAML",
    )
    (output,) = parse(result.out)
    assert output["items"] == items
    assert [entry["severity"] for entry in output["results"]] == ["error"] * 5


def test_mistakes_in_a_spec_name_their_line_and_the_nearest_field(build):
    layers = [
        {"file": "a", "optinal": True},
        {"values": {}, "priority": "high"},
        {"file": "a", "values": {}},
    ]
    build(layers=layers, taget={}).fails(
        "inlay.yaml:10: spec.layers[0].optinal is an unknown field; did you mean 'optional'?",
        "inlay.yaml:12: spec.layers[1].priority must be an integer, not a string",
        "inlay.yaml:13: spec.layers[2] has file and values",
        "did you mean 'target'?",
    )


def test_a_missing_file_is_reported_at_the_line_that_names_it(build, tmp_path):
    result = build(layers=[{"values": {}}, {"file": "gone.yaml"}])
    lines = (tmp_path / "inlay.yaml").read_text().splitlines()
    number = next(n for n, line in enumerate(lines, 1) if "gone.yaml" in line)
    result.fails(f"inlay.yaml:{number}: there is no file gone.yaml")


def test_an_error_in_a_generated_config_map_names_its_file(build):
    generator = {"configMapGenerator": [{"name": "v", "files": ["values.yaml=mine.yaml"]}]}
    build(ITEMS[:1], files={"mine.yaml": "a: 1\n b: 2\n"}, kustomization=generator).fails(
        "mine.yaml:2"
    )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"values": []}, "spec.values must be a map"),
        ({"valuesFrom": {"kind": "ConfigMap"}}, "spec.valuesFrom must be a list"),
        ({"valuesFrom": ["v"]}, "needs a name and the kind"),
        ({"valuesFrom": [ref("v", optional="yes")]}, "optional must be a boolean"),
        ({"valuesFiles": [1]}, "must be a map"),
    ],
)
def test_a_malformed_release_is_a_clear_error(spec, message, inlay):
    inlay([release(**spec)]).fails("release apps/app", message)


def test_on_a_terminal_it_prints_its_help():
    _, terminal = pty.openpty()
    assert "usage: helm-inlay" in run("sh", "-c", f"helm-inlay < {os.ttyname(terminal)}").ok().out


def test_pyyaml_works_whole_after_its_quick_import():
    script = "from helm_inlay.cli.yaml_import import import_yaml; import_yaml(); import re, yaml\n"
    script += "print(yaml.safe_load('[1.5, 2024-01-02]'), type(re.compile('')).__name__)"
    said = run(sys.executable, "-c", script).ok().out
    assert said == "[1.5, datetime.date(2024, 1, 2)] Pattern\n"


def test_a_plain_build_loads_no_heavy_library_and_no_socket(tmp_path):
    write(tmp_path, {"app.yaml": "a: 1"})
    text = resource_list(
        [release()], helm_values(layers=[{"file": "${{ release.metadata.name }}.yaml"}])
    )
    result = run(sys.executable, "-X", "importtime", "-m", "helm_inlay", stdin=text, cwd=tmp_path)
    loaded = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in result.ok().err.splitlines()
    }
    assert "yaml" in loaded
    assert not loaded & {
        "kubernetes",
        "socket",
        "_socket",
        "cel_expr_python",
        "jsonpath_ng",
        "typing",
    }


def within_512_megabytes():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 60))
OVER_A_LIMIT = {
    "file": (lambda: "#" * (16 << 20) + "\n", "larger than 16 MiB"),
    "depth": (lambda: "a: " + "[" * 200 + "]" * 200, "deeper than 200"),
    "great-depth": (lambda: "a: " + "[" * 100_000, "deeper than 200"),
    "aliased-depth": (
        lambda: f"a: &a {'[' * 150}{']' * 150}\nb: {'[' * 150}*a{']' * 150}",
        "deeper than 200",
    ),
    "aliases": (lambda: BOMB, "more than 1,000,000 nodes"),
    "aliased-text": (
        lambda: f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 1000}]",
        "more than 1,000,000 nodes",
    ),
    "nodes": (lambda: "a: [" + "1," * 7_000_000 + "]", "more than 1,000,000 nodes"),
    "release": (
        lambda: "".join(f"key{i}: {i}\n" for i in range(70_000)),
        "too large for the API server",
    ),
}


@pytest.mark.parametrize("name", OVER_A_LIMIT)
def test_a_file_over_a_limit_is_refused_by_name(name, tmp_path):
    make, message = OVER_A_LIMIT[name]
    text = resource_list([release()], helm_values(layers=[{"file": "big.yaml"}]))
    folder = write(tmp_path, {"big.yaml": make()})
    run("helm-inlay", stdin=text, cwd=folder, preexec_fn=within_512_megabytes).fails(
        "big.yaml", message
    )


def test_a_list_over_the_limit_is_refused():
    command = "yes '# padding' | helm-inlay"
    run("sh", "-c", command, preexec_fn=within_512_megabytes).fails("stdin", "larger than 256 MiB")


def test_values_at_the_depth_limit_pass(inlay):
    result = inlay(
        files={"deep.yaml": "{a: " * 200 + "1" + "}" * 200}, layers=[{"file": "deep.yaml"}]
    )
    assert json.dumps(result.values).count("{") == 200


def test_the_largest_release_that_passes_is_one_that_the_api_server_takes(inlay, cluster):
    def attempt(keys):
        text = "".join(f"key{i:05}: value\n" for i in range(keys))
        return inlay(files={"v.yaml": text}, layers=[{"file": "v.yaml"}])

    releases = "/apis/helm.toolkit.fluxcd.io/v2/namespaces/apps/helmreleases"
    assert cluster.put(releases, release("large", values=attempt(44_000).values))
    attempt(45_500).fails("too large")
    assert not cluster.put(
        releases, release("larger", values={f"key{i:05}": "value" for i in range(45_500)})
    )
