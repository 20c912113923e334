"""Nothing from a Secret appears anywhere but in a Secret."""

import base64
import json
import random
import zlib

import pytest

from helm_inlay.model.errors import UserError
from support import flux
from support.edited_fleets import block, config_map, kustomization, patch
from support.harness import helm_values, inlay_here, manifest, ref, release, secret, write
from support.two_clusters import CHARTS, Repository, app

MARKER = "zq7marker4x"
DOCUMENT = f"db:\n  password: {MARKER}\n  host: public\n"
SECRET = {"kind": "Secret", "name": "s"}
ENCRYPTED = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"


def assert_no_marker(text):
    padded = [base64.b64encode(b"." * shift + MARKER.encode()).decode()[4:-4] for shift in range(3)]
    for spelling in (MARKER, MARKER.upper(), MARKER[::-1], MARKER.encode().hex(), *padded):
        assert spelling not in text


def public_text(result):
    """Every output object but the Secrets, with the record unpacked."""
    records = [
        zlib.decompress(base64.b64decode(i["content"])).decode()
        for i in result.items
        if "content" in i
    ]
    return json.dumps([[item for item in result.items if item["kind"] != "Secret"], records])


@pytest.mark.parametrize(
    ("layer", "entry"),
    [
        ({}, {}),
        (
            {"valuesKey": "k", "targetPath": "a.b", "optional": True},
            {"valuesKey": "k", "targetPath": "a.b", "optional": True},
        ),
        ({"object": {**SECRET, "live": True}}, {}),
    ],
)
def test_a_layer_that_values_from_can_express_becomes_that_entry_unread(layer, entry, inlay):
    assert inlay(layers=[{"object": SECRET, **layer}]).spec()["valuesFrom"] == [
        ref("s", "Secret", **entry)
    ]


def test_a_secret_layer_above_own_values_beats_them(inlay, cluster):
    own = release(values={"db": {"password": "own", "host": "own"}, "id": "${V}"})
    for layer, data in (
        ({"priority": 5}, "db: {password: real}"),
        ({"targetPath": "db.password"}, "real"),
    ):
        result = inlay([own], layers=[{"object": SECRET, **layer}])
        wanted = {"db": {"password": "real", "host": "own"}, "id": 4}
        assert (
            flux.chart_values(cluster, result.objects, {"V": "004"}, [secret("s", data)]) == wanted
        )


OTHER_USES = [
    {"object": SECRET, "sourcePath": ".data.k", "targetPath": "a"},
    {"object": SECRET, "valuesExpr": "base64.decode(data['values.yaml'])"},
    {"object": SECRET, "template": True},
    {"object": SECRET, "valuesKey": "comma", "targetPath": "a"},
    {"object": {**SECRET, "namespace": "other"}},
    {"file": "secret.yaml", "valuesKey": "values.yaml"},
    {"file": "secret.yaml", "format": "text", "targetPath": "a"},
    {"valuesExpr": "string(base64.decode(objects.s.data.k))", "targetPath": "a"},
    {"values": {"a": "x${{ objects.s.data.k }}"}, "template": True},
    {"patch": [{"op": "add", "path": "/a", "value": "${{ objects.s.data.k }}"}], "template": True},
]
DATA = {"values.yaml": DOCUMENT, "k": MARKER, "comma": f"{MARKER},1"}
ITEMS = [release(), secret("s", DATA), secret("s", DATA, namespace="other")]


@pytest.mark.parametrize("layer", OTHER_USES, ids=str)
def test_any_other_use_needs_a_choice_and_emit_gives_the_chart_what_reveal_would(
    layer, inlay, cluster
):
    def attempt(**choice):
        return inlay(
            ITEMS,
            files={"secret.yaml": ITEMS[1]},
            objects={"s": SECRET},
            layers=[{**layer, **choice}],
        )

    assert_no_marker(attempt(optional=True).fails("secret: emit", "secret: reveal").err)
    emitted, revealed = attempt(secret="emit"), attempt(secret="reveal")
    assert_no_marker(public_text(emitted) + emitted.err)
    assert flux.chart_values(cluster, emitted.objects, {"V": "x"}) == revealed.values != {}


def test_a_secrets_dollars_are_kept_and_its_string_data_is_still_substituted(inlay, cluster):
    items = [
        release(),
        secret("s", {"k": "a$$b${V}"}),
        manifest("v1", "Secret", "t", stringData={"k": "${V}"}),
    ]
    layers = [
        {"object": {**SECRET, "name": name}, "valuesKey": "k", "targetPath": name, "secret": "emit"}
        for name in "st"
    ]
    assert flux.chart_values(cluster, inlay(items, layers=layers).objects, {"V": "x"}) == {
        "s": "a$$b${V}",
        "t": "x",
    }


def test_a_sops_file_can_only_be_passed_on_whole(inlay):
    files = {"s.yaml": f"pin: {ENCRYPTED}\nplain: 1\nsops:\n  mac: {ENCRYPTED}\n"}
    for extra in (
        {},
        {"secret": "reveal"},
        {"secret": "emit", "targetPath": "a"},
        {"secret": "reveal", "sourcePath": ".pin", "targetPath": "a"},
    ):
        inlay(files=files, layers=[{"file": "s.yaml", **extra}]).fails("s.yaml")
    result = inlay(
        files=files,
        layers=[{"values": {"pin": 0, "other": 1}}, {"file": "s.yaml", "secret": "emit"}],
    )
    assert base64.b64decode(result.find("Secret")["data"]["s.yaml"]).decode() == files["s.yaml"]
    assert result.values == {"other": 1}


def test_a_release_may_be_named_after_a_secret_but_not_from_its_data(inlay):
    def attempt(name):
        template = {"metadata": {"name": name}, "spec": {}}
        return inlay([ITEMS[1]], forEach={"kind": "Secret"}, release=template)

    assert attempt("${{ each.metadata.name }}").find("HelmRelease")["metadata"]["name"] == "s"
    attempt("${{ each.data.k }}").fails("a name, a path or a release cannot be")


def random_spec(rng):
    def expression():
        root = rng.choice(
            [
                "objects.s",
                "objects['s']",
                "each",
                "self",
                ".objects.s",
                "objects.?s.value()",
                "[objects][0].s",
            ]
        )
        field = rng.choice(
            [
                ".data.k",
                ".data['values.yaml']",
                "",
                ".data",
                ".metadata",
                ".metadata.annotations.note",
            ]
        )
        value = rng.choice([root + field, root + field, "data.k", "objects", "values"])
        decoded = f"string(base64.decode({value}))"
        return rng.choice([
            value, decoded, f"toJson({value})", f"fromYaml({decoded})", f"{{{decoded}: 1}}",
            f"vars[{decoded}]",
            f"int({decoded})", f"'a'.matches({decoded} + '(')", f"{decoded}.reverse()",
            f"timestamp({decoded})",
            f"{{{decoded}: 1, {decoded}: 2}}", f"{decoded}.format([])", f"'%d'.format([{decoded}])",
        ])  # fmt: skip

    def maybe(plain):
        return "${{ " + expression() + " }}" if rng.random() < 0.1 else plain

    def layer():
        made = rng.choice(
            [
                {"object": {"kind": maybe("Secret"), "name": maybe("s")}},
                {"file": maybe(rng.choice(["s.yaml", "l.yaml", "*.yaml"]))},
                {"values": {maybe("a"): "${{ " + expression() + " }}"}, "template": True},
                {"valuesExpr": expression()},
                {
                    "patch": [
                        {"op": "add", "path": maybe("/a"), "value": "${{ " + expression() + " }}"}
                    ],
                    "template": True,
                },
            ]
        )
        if "object" in made or "file" in made:
            made |= rng.choice(
                [
                    {},
                    {"valuesKey": maybe(rng.choice(list(HOSTILE)))},
                    {"sourcePath": maybe("..k")},
                    {"valuesExpr": expression()},
                ]
            )
        options = {
            "targetPath": maybe("a.b"),
            "format": rng.choice(["text", "yaml"]),
            "template": True,
            "optional": True,
            "secret": "emit",
            "mergeLists": {"l": "name"},
            "priority": rng.randint(-1, 3),
        }
        return made | {
            k: v
            for k, v in options.items()
            if rng.random() < (0.6 if k == "secret" else 0.25)
            and ("patch" not in made or k == "secret")
        }

    spec = {
        "objects": {"s": SECRET},
        "layers": [layer() for _ in range(rng.randint(1, 2))],
        "anchors": rng.random() < 0.2,
    }
    if rng.random() < 0.4:
        template = {
            "metadata": {"name": maybe("made"), "namespace": "apps"},
            "spec": {"values": {"a": maybe(1)}},
        }
        spec |= {"forEach": {"kind": "Secret"}, "release": template}
    return helm_values(**spec)


HOSTILE = {
    **DATA,
    "keys": f"{MARKER}: 1\nl: [{MARKER}]\n",
    "alias": f"a: *{MARKER}\n",
    "template": f"a: ${{{{ {MARKER} }}}}\n{MARKER}: ${{{{ vars.{MARKER} }}}}\n",
    "set": f"x,{MARKER}=1",
    "anchor": f"a: ^^{MARKER}\n",
}


def test_a_planted_marker_appears_in_no_output_over_random_specs(tmp_path, monkeypatch):
    planted = secret("s", HOSTILE, annotations={"note": MARKER})
    listing = {"apiVersion": "v1", "kind": "List", "items": [planted]}
    monkeypatch.chdir(write(tmp_path, {"s.yaml": planted, "l.yaml": listing}))
    rng, passed = random.Random(4), 0
    for _ in range(1500):
        key = rng.choice(list(HOSTILE))
        refs = rng.choice(
            [
                [],
                [ref("s", "Secret", valuesKey=key)],
                [ref("s", "Secret", valuesKey=key, targetPath="a.c")],
            ]
        )
        spec = random_spec(rng)
        try:
            text = public_text(
                inlay_here([release(valuesFrom=refs, values={"a": {"b": 1}}), planted], spec)
            )
            passed += 1
        except UserError as failure:
            text = str(failure)
        assert_no_marker(text)
    assert passed > 100


def fleet_with_secret_variables(folder, value):
    """A plain Secret sets variables: for values, references, sources, and a child's fields."""
    from_secret = "postBuild: {substituteFrom: [{kind: Secret, name: vars}]}\n"
    child = "postBuild: {substitute: {PASSED: 'x-${PIN}'}}\n" + block(
        "patches",
        patch("- {op: add, path: /spec/values/patched, value: 'p${PIN}'}\n", "HelmRelease"),
    )
    refs = "valuesFrom: [{kind: ConfigMap, name: site}, {kind: Secret, name: s}]\n"
    values = "pin: ${PIN}\nshort: ${PIN:0:9}\nk${TEXT}: ${#PIN}\ndb: {password: own}\n"
    return Repository(folder).write(
        {
            "clusters/lab/vars.yaml": {
                **secret("vars", {"PIN": value}, namespace="flux-system"),
                "stringData": {"TEXT": value},
            },
            "clusters/lab/apps.yaml": kustomization("apps", "overlays/lab", from_secret),
            "clusters/lab/config.yaml": kustomization("config", "config/lab", from_secret),
            "clusters/lab/team.yaml": kustomization("team", "team", from_secret),
            "config/lab/charts.yaml": CHARTS.replace("charts.example", "${PIN}.example"),
            "config/lab/site.yaml": config_map("site", "values.yaml: |\n  ${TEXT}\n"),
            "config/lab/s.yaml": manifest(
                "v1",
                "Secret",
                "s",
                stringData={"values.yaml": f"db: {{password: {value}}}\n{value}: 1"},
            ),
            "bases/shop/release.yaml": app("shop", values, refs),
            "team/child.yaml": kustomization("child", "tool", child),
            "tool/release.yaml": app("tool", "passed: ${PASSED}\n"),
        }
    )


FLEET_VIEWS = [
    ("explain",),
    ("explain", "-o", "json"),
    ("explain", ".", "*", "pin"),
    *(("diff", "-o", form) for form in ("text", "json", "markdown")),
]


def test_no_view_of_a_fleet_shows_a_secrets_variable(tmp_path):
    fleet = fleet_with_secret_variables(tmp_path, MARKER)
    for view in (*FLEET_VIEWS, ("lock",)):
        done = fleet.run(*view).fails(code=int(view[0] == "diff"))
        assert view == ("lock",) or "${PIN}" in done.out
        assert_no_marker(done.out + done.err)
        assert MARKER[:9] not in done.out
    assert "x-${PIN}" in fleet.run("explain", ".", "tool").out
    fleet.commit().replace("clusters/lab/vars.yaml", MARKER, f"{MARKER}new")
    assert fleet.run("diff", "--values").ok().out == ""
    changed = fleet.run("diff").fails().out
    assert "stringData.TEXT: (hidden) -> (hidden)" in changed
    assert_no_marker(changed)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("config/lab/s.yaml", ": 1", f": ${{{MARKER}"),
        ("config/lab/s.yaml", ": 1", f": ${{NONE:?{MARKER}}}"),
        ("config/lab/s.yaml", ": 1", f": ${{{MARKER}}} *{MARKER} ["),
        ("config/lab/s.yaml", "stringData:", f"stringData:\n  a: ${{{MARKER}:0:0}}*{MARKER}"),
        ("clusters/lab/vars.yaml", f"TEXT: {MARKER}", f"TEXT: [{MARKER}]\n  {MARKER}: 1"),
        ("clusters/lab/vars.yaml", f"TEXT: {MARKER}", f"TEXT: *{MARKER}"),
        ("clusters/lab/vars.yaml", f"TEXT: {MARKER}", f"TEXT: !!int {MARKER}"),
        ("team/child.yaml", "./tool", "./${PIN}"),
        ("team/child.yaml", "op: add, path: /spec/values/", "op: replace, path: /spec/${PIN}/"),
    ],
)
def test_no_error_of_a_fleet_quotes_a_secret(file, old, new, tmp_path):
    fleet = fleet_with_secret_variables(tmp_path, MARKER)
    fleet.commit().replace(file, old, new)
    for view in (["explain"], ["diff", "--values"], ["diff"]):
        done = fleet.run(*view, "-o", "json")
        assert "internal error" not in done.err and "helm-inlay: " in done.err
        # `diff` names the keys of a Secret that changed.
        assert_no_marker(done.out.replace(f'"stringData.{MARKER}"', "") + done.err)
