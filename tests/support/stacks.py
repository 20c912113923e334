"""Random stacks, small enough that their entries often collide."""

import json
import random
from dataclasses import dataclass, field

from support.harness import DISABLED, HASHED, config_map, helm_values, ref, release, secret

KEYS = "abc"
SCALARS = ["1", "x", "null", "true", "{}", "[p, q]", "[{a: 1}]", '"2"', "''"]
DOLLARS = [
    "${V}", "${V}", "pre-${V}", "${V} post", '"${V}"', "'${V}'", "'*${V}'", '"x ${V}"', "${V:=d}",
    "$${V}", '"a$$b"',
    "|\n{i}${V}\n{i}two", "|-\n{i}${V}", ">-\n{i}one\n{i}${V}", "\n{i}${V}", "\n{i}- ${V}",
    '\n{i}- "${V}"',
    "[${V}, z]", '["${V}"]', "word " * 16 + "${V} end", "!!str ${V}",
]  # fmt: skip
INLINE_VALUES = [1, "own", None, {}, ["r", "s"], [{"b": 2}]]
INLINE_DOLLARS = ["${V}", "own-${V}", "*${V}", "$${V}", "${V}\nown\n"]
SET_VALUES = ["T", "7", "null", "{u,v}", "'8'", "", "T,c.a=9", "1000000"]
VARIABLES = [None, "plain", "004", "", "a #b", "true", "{a: v}", "p, q"]
QUOTED = [
    '"${V}"', "'${V}'", '"https://auth.${V}/x"', '"${V} and ${V}"', '" ${V} "', '"${V:=d}"',
    '"${W:=004}"', '"${V^^}"', "'it''s ${V}'", r'"say \"${V}\"\t\\"', '"$${V} ${V}$$"', '"*${V}"',
    '\n  "${V}"', '\n- "${V}"\n- {name: "x-${V}"}', '&anchor "${V}"',
]  # fmt: skip
# Quotes cannot be kept around these, or not at the depth that they have inline.
QUOTED_AND_STAYING = [
    '"${V}$"', '"a: ${V}"', '"a #${V}"', '"one\n  ${V}"', '"' + "word " * 14 + '${V} end"',
    '\n  "${V}": 1', '!!str "${V}"', '\n- - - - - - - - "' + "w" * 53 + ' ${V}"',
]  # fmt: skip
AWKWARD_VARIABLES = [
    "plain", "004", "", "a #b", "a: b", "true", "yes", "~", "1e3", "1:30", "2027-01-02", "{a: v}",
    "- p", " edge ", 'a\\"b', "a\\\\b", "a''b", "${V}", "é😀", "=",
]  # fmt: skip


@dataclass
class Case:
    """`before` is plain Flux. `items`, `config` and `files` say the same to the function."""

    before: list = field(default_factory=list)
    items: list = field(default_factory=list)
    config: dict | None = None
    files: dict = field(default_factory=dict)
    outside_refs: list = field(default_factory=list)


def text_of(rng, dollars, indent=""):
    lines = []
    for key in rng.sample(KEYS, rng.randint(1, 2)):
        if len(indent) < 4 and rng.random() < 0.55:
            lines.append(f"{indent}{key}:\n{text_of(rng, dollars, indent + '  ')}")
            continue
        scalar = rng.choice(DOLLARS if rng.random() < dollars else SCALARS).replace(
            "{i}", indent + "  "
        )
        key = '"${V}"' if rng.random() < dollars / 10 else key
        lines.append(f"{indent}{key}:{'' if scalar[0] == chr(10) else ' '}{scalar}\n")
    return "".join(lines)


def tree_of(rng, leaves, depth=0):
    return {
        key: tree_of(rng, leaves, depth + 1)
        if depth < 2 and rng.random() < 0.6
        else rng.choice(leaves)
        for key in rng.sample(KEYS, rng.randint(1, 2))
    }


def path_of(rng):
    path = ".".join(rng.choices(KEYS, k=rng.choice([1, 2, 2, 3])))
    return path + rng.choices(["", "[0]", "[0].a", "[2]"], [12, 1, 1, 1])[0]


def make_case(seed):
    rng = random.Random(seed)
    dollars, targets = rng.choice([0, 0, 0.2, 0.5]), rng.choice([0, 0.3, 0.6])
    case, refs, objects = Case(), [], []
    for index in range(rng.randint(1, 4)):
        name, target = f"s{index}", rng.random() < targets
        kind = rng.choices(["ConfigMap", "Secret", "outside"], [6, 2, 2])[0]
        entry = ref(name, rng.choice(["ConfigMap", "Secret"]) if kind == "outside" else kind)
        entry |= {"targetPath": path_of(rng)} if target else {}
        entry |= {"optional": True} if rng.random() < 0.3 else {}
        refs.append(entry)
        text = (
            rng.choice(SET_VALUES + ["${V}"] * bool(dollars)) if target else text_of(rng, dollars)
        )
        annotations = {**rng.choice([{}, HASHED]), **(DISABLED if rng.random() < 0.1 else {})}
        if kind == "outside":
            case.outside_refs.append(entry)
        else:
            objects.append(
                {"ConfigMap": config_map, "Secret": secret}[kind](
                    name, text, annotations=annotations
                )
            )
    own = tree_of(rng, INLINE_VALUES + INLINE_DOLLARS * bool(dollars)) if rng.random() < 0.6 else {}
    annotations = DISABLED if rng.random() < 0.1 else None
    case.items = [release(annotations=annotations, valuesFrom=refs, values=own), *objects]
    case.before = case.items
    if rng.random() < 0.4:
        _add_layers(rng, case, dollars, annotations)
    return case


def _add_layers(rng, case, dollars, annotations):
    """Layers, and the ConfigMaps that say the same in plain Flux."""
    spec, objects = case.items[0]["spec"], case.items[1:]
    refs, own, layers = list(spec["valuesFrom"]), spec["values"], []
    in_build = {item["metadata"]["name"] for item in objects if item["kind"] == "ConfigMap"}
    position = max((i + 1 for i, entry in enumerate(refs) if entry["name"] in in_build), default=0)
    case.files["low.yaml"] = text_of(rng, dollars)
    layers.append({"file": "low.yaml"})
    refs.insert(position, ref("low"))
    # A layer above spec.values has a plain twin only if spec.values can become a ConfigMap too.
    if "$" not in json.dumps(own) and not (own and any("targetPath" in entry for entry in refs)):
        objects = [*objects, config_map("own", json.dumps(own))]
        refs, own = [*refs, ref("own")], {}
        for priority in range(2, 2 + rng.randint(0, 2)):
            name = f"high{priority}"
            if rng.random() < 0.5:
                case.files[f"{name}.yaml"] = text_of(rng, dollars)
                layers.append({"file": f"{name}.yaml", "priority": priority})
                refs.append(ref(name))
                continue
            target = {"targetPath": path_of(rng)} if rng.random() < 0.6 else {}
            layers.append(
                {"object": ref(name, "Secret"), "priority": priority, "optional": True, **target}
            )
            refs.append(ref(name, "Secret", optional=True, **target))
            case.outside_refs.append(refs[-1])
    twins = [
        config_map(n.removesuffix(".yaml"), t, annotations=annotations)
        for n, t in case.files.items()
    ]
    case.before = [release(annotations=annotations, valuesFrom=refs, values=own), *objects, *twins]
    case.config = helm_values(layers=layers)


def outside_objects(case, rng):
    """One way in which the cluster may have the objects that the build only refers to."""
    made = []
    for entry in case.outside_refs:
        if not entry.get("optional") or rng.random() < 0.7:
            text = (
                "OUTSIDE"
                if "targetPath" in entry
                else json.dumps(tree_of(rng, ["OUTSIDE", None, ["o"], {}]))
            )
            made.append(
                {"ConfigMap": config_map, "Secret": secret}[entry["kind"]](entry["name"], text)
            )
    return made
