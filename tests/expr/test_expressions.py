"""JSON Pointer, JSONPath, CEL and `${{ }}`."""

import pytest

from support.harness import helm_values, inlay_here, manifest, ref, release

THING = manifest(
    "example.com/v1",
    "Thing",
    "t",
    annotations={"example.com/a.b": "dotted"},
    spec={
        "where": "keyword",
        "tls.crt": "pem",
        "a/b": "slash",
        "map": {key: index for index, key in enumerate("qwertyuiop")},
        "items": [{"name": "a", "n": 1, "on": True}, {"name": "b", "n": 2}],
        "text": "k: [1, '02']\n",
        "nul": "a\0b",
        "private": "DATA-IN-AN-OBJECT",
    },
)
SOURCE = {
    "object": {"apiVersion": "example.com/v1", "kind": "Thing", "name": "t"},
    "targetPath": "v",
}


def selected(**selector):
    return inlay_here([release(), THING], helm_values(layers=[{**SOURCE, **selector}])).values["v"]


@pytest.mark.parametrize(
    ("path", "wanted"),
    [
        ("/spec/a~1b", "slash"),
        ("/spec/items/0/n", 1),
        ("/spec/nul", "a\0b"),
        ("spec.where", "keyword"),
        (".spec.items[*].n", [1, 2]),
        (".spec.items[:1].name", ["a"]),
        ("..on", [True]),
        (".spec.items[*].gone", []),
    ],
)
def test_wildcards_and_slices_give_lists_and_the_rest_one_value(path, wanted):
    assert selected(sourcePath=path) == wanted


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (".spec.items[?(@.n>0)].name", "matches 2 times"),
        (".spec.items[", "is not a JSONPath from column 12"),
        ("/spec/where/0", "has nothing at"),
        ("/spec/items/-", "has nothing at"),
        (".status.all[*].id", "its status is not there yet"),
        (".status.id", "its status is not there yet"),
    ],
)
def test_a_path_that_fails_says_why(path, message, inlay):
    inlay([release(), THING], layers=[{**SOURCE, "sourcePath": path}]).fails(message)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("self.kind + metadata.name", "Thingt"),
        ("spec.where.upperAscii().split('W')", ["KEY", "ORD"]),
        ("sets.contains([1, 2], [1])", True),
        ("base64.decode('aGk=')", "hi"),
        ("spec.?gone.orValue(3)", 3),
        ("spec.?where", "keyword"),
        ("has(status.id) || has(spec.gone)", False),
        ("fromYaml(spec.text).k", [1, "02"]),
        ("toJson({'b': 1, 'a': [true, null]})", '{"a":[true,null],"b":1}'),
        ("toYaml({'b': '08', 'a': 1})", 'a: 1\nb: "08"'),
        ("spec.map.map(k, k)", sorted("qwertyuiop")),
        (
            "{'b': 1, 'a': 2}.filter(k, !(k in ['x'])).map(k, -spec.items.filter(i, i.n > 1)[0].n)",
            [-2, -2],
        ),
        ("spec.items.map(i, i.?on).filter(o, o.hasValue()).size()", 1),
        ("[spec.map][0].exists(k, k == 'q') ? 'x.map(' : ''", "x.map("),
        ("string(timestamp('2020-01-01T00:00:00Z') + duration('1h'))", "2020-01-01T01:00:00Z"),
        ("release.metadata.name + '/' + release.spec.interval", "app/1h"),
    ],
)
def test_cel_has_the_extensions_that_flux_users_know(text, wanted):
    assert selected(valuesExpr=text) == wanted


def test_walking_a_map_gives_the_same_bytes_in_every_process(inlay):
    layers = [
        {
            **SOURCE,
            "valuesExpr": "[spec.map, spec.map.map(k, k).join(','), "
            "toJson(spec.map), '%s'.format([spec.map])]",
        }
    ]
    assert len({inlay([release(), THING], layers=layers).ok().out for _ in range(5)}) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("spec.where +", "column 13"),
        ("spek.where", "column 5: undeclared reference to 'spek.where'"),
        ("1 + spec.gone", "no key 'gone' at column 10"),
        ("spec.map[spec.private]", "a key that"),
        ("spec.where.matches(spec.private + '(')", "invalid regular expression"),
        ("int(spec.private)", "cannot convert string to int"),
        ("timestamp(spec.private)", "timestamp(spec.private)"),
        ("fromYaml('a: *' + spec.private)", "bad YAML"),
        ("spec.nul + 'x'", "NUL"),
        ("spec.?gone", "has no value"),
        ("[spec.?where]", "orValue"),
        ("1.0 / 0.0", "infinity"),
        ("each.metadata.name + 'x'", "`each` needs forEach"),
        ("[spec.where]" + ".map(x, x + x + x + x + x + x + x + x)" * 10, "MiB"),
        ("[1]" + ".map(x, [x, x, x, x, x, x, x, x])" * 10, "MiB"),
        ("[1]" + ".map(x, x)" * 27, "too deeply nested"),
        (
            "cel.bind(l, spec.map.map(k, k), l.map(a, l.map(b, l.map(c, l.map(d, l.map(e, 1))))))",
            "10,000 steps",
        ),
        (
            "cel.bind(s, [spec.where]"
            + ".map(x, x + x + x + x)" * 9
            + "[0], s.substring(0, 9000).split('').all(c, !s.matches('[^#]*#')))",
            "runs for more than",
        ),
    ],
)
def test_an_error_points_into_the_expression_and_shows_no_data(text, message, inlay):
    result = inlay([release(), THING], layers=[{**SOURCE, "valuesExpr": text}]).fails(message)
    assert "DATA-IN-AN-OBJECT" not in result.err


def test_an_unclosed_string_of_backslashes_is_refused(inlay):
    inlay(layers=[{"file": "${{ '''" + "\\" * 200}]).fails("never closed")


def test_a_jsonpath_cannot_grow_without_bound(inlay):
    layer = {"file": "deep.yaml", "sourcePath": "..*" * 7, "targetPath": "a"}
    result = inlay(files={"deep.yaml": "{a: " * 100 + "1" + "}" * 100}, layers=[layer])
    result.fails("..*..*")


def test_values_that_double_fail_once_and_the_layers_that_read_them_say_nothing(inlay):
    layers = [{"valuesExpr": "values", "targetPath": [f"a{i}", f"b{i}"]} for i in range(40)]
    result = inlay([release(values={"a": "x" * 10_000})], layers=layers).fails("grow beyond")
    assert result.err.count("error:") == 1


def test_optional_skips_a_missing_key_but_not_a_missing_variable(inlay):
    assert (
        inlay(
            [release(), THING], layers=[{**SOURCE, "valuesExpr": "status.id", "optional": True}]
        ).values
        == {}
    )
    inlay(
        vars={"env": 1}, layers=[{"valuesExpr": "vars.evn", "targetPath": "v", "optional": True}]
    ).fails("did you mean 'env'?")


def test_named_objects_may_depend_on_each_other_and_be_optional(inlay):
    thing = SOURCE["object"]
    objects = {
        "a": thing,
        "b": {**thing, "name": "${{ objects.a.metadata.name }}"},
        "c": {**thing, "name": "x", "optional": True},
    }
    layers = [{"valuesExpr": "{'b': objects.b.spec.where, 'c': has(objects.c)}"}]
    assert inlay([release(), THING], objects=objects, layers=layers).values == {
        "b": "keyword",
        "c": False,
    }
    objects["a"] = {**thing, "name": "${{ objects.b.metadata.name }}"}
    inlay([release(), THING], objects=objects, layers=layers).fails("depends on itself")


def test_a_template_keeps_types_and_never_adds_structure_or_expands_twice(inlay):
    text = """
whole: ${{ vars.n }}
inside: n=${{ vars.n }}, ${{ vars.n > 1 }}
map: '${{ {"a": {"b": "}}"}} }}'
injected: x ${{ vars.yaml }}
again: ${{ vars.template }}
literal: $${{ vars.n }}
helm: "{{ .Release.Name }}"
${{ 'k' + 'ey' }}: 1
"""
    variables = {"n": 3, "yaml": "\nadmin: true", "template": "${{ vars.n }}"}
    assert inlay(
        files={"v.yaml": text}, vars=variables, layers=[{"file": "v.yaml", "template": True}]
    ).values == {
        "whole": 3,
        "inside": "n=3, true",
        "map": {"a": {"b": "}}"}},
        "injected": "x \nadmin: true",
        "again": "${{ vars.n }}",
        "literal": "${{ vars.n }}",
        "helm": "{{ .Release.Name }}",
        "key": 1,
    }


@pytest.mark.parametrize(
    ("scalar", "message"),
    [("${{ 1", "never closed"), ("x${{ [1] }}", "toJson"), ("${{ vars.x }}", "vars.x is not set")],
)
def test_a_template_error_names_its_line(scalar, message, inlay):
    files = {"v.yaml": f"a: 1\nb: {scalar}\n"}
    inlay(files=files, layers=[{"file": "v.yaml", "template": True, "optional": True}]).fails(
        "v.yaml:2", message
    )


@pytest.mark.parametrize(
    "layer",
    [
        {"valuesExpr": "values.port", "targetPath": "copy"},
        {"valuesExpr": "values['po' + 'rt']", "targetPath": "copy"},
        {"values": {"copy": "${{ values.port }}"}, "template": True, "priority": 2},
        {"patch": [{"op": "copy", "from": "/port", "path": "/own"}]},
        {"values": {"list": [2]}, "appendLists": ["list"], "priority": 2},
        {"values": {}, "targetPath": "list[1]"},
    ],
)
def test_nothing_is_computed_from_a_key_that_an_unread_entry_may_set(layer, inlay):
    own = release(valuesFrom=[ref("overrides", "Secret")], values={"own": 1})
    layers = [{"values": {"port": 1, "list": [1]}}, {**layer, "optional": True}]
    inlay([own], layers=layers).fails("Secret overrides is not read")


def test_a_key_above_every_unread_entry_can_be_read(inlay):
    own = release(valuesFrom=[ref("overrides", "Secret")], values={"own": 1})
    assert inlay([own], layers=[{"valuesExpr": "values.own + 1", "targetPath": "next"}]).values == {
        "own": 1,
        "next": 2,
    }
