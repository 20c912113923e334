"""YAML whose aliases expand too far is refused before kustomize gets it."""

import subprocess
import textwrap

import pytest
import yaml

from helm_inlay.yamlio.nodes import compose
from support.harness import write
from support.programs import need

HEAD = "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n"
LEVELS = [f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * 10)}]\n" for n in range(1, 7)]
BOMB = "k0: &k0 x\n" + "".join(LEVELS)  # its seventh line passes the limit
INLINE = textwrap.indent(HEAD + BOMB, "    ")
LISTED = "resources: [a.yaml]\n"
CONFIG = "apiVersion: builtin\nkind: LabelTransformer\nmetadata: {name: a}\n"


def build(folder, listing, other=""):
    need("kustomize")
    write(folder, {"kustomization.yaml": listing, "a.yaml": HEAD, "b.yaml": other})
    return subprocess.run(["helm-inlay", "build", "."], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("listing", "other", "where"),
    [
        ("resources: [b.yaml]\n", HEAD + BOMB, "b.yaml:10"),
        (f"{LISTED}patches: [path: b.yaml]\n", HEAD + BOMB, "b.yaml:10"),
        (f"{LISTED}transformers: [b.yaml]\n", CONFIG + BOMB, "b.yaml:10"),
        (f"{LISTED}configurations: [b.yaml]\n", BOMB, "b.yaml:7"),
        (f"{LISTED}patches:\n- patch: |\n{INLINE}", "", "kustomization.yaml:13"),
        (f"{LISTED}patchesStrategicMerge:\n- |\n{INLINE}", "", "kustomization.yaml:13"),
        (f"{LISTED}transformers:\n- |\n{INLINE}", "", "kustomization.yaml:13"),
        (LISTED + BOMB, "", "kustomization.yaml:8"),
    ],
    ids=range(8),
)
def test_an_alias_bomb_is_refused_at_its_line(tmp_path, listing, other, where):
    done = build(tmp_path, listing, other)
    assert done.returncode == 1
    assert f"{where}: aliases expand to more than" in done.stderr


def test_an_alias_inside_its_own_anchor_is_refused(tmp_path):
    done = build(tmp_path, "resources: [b.yaml]\n", f"{HEAD}a: &a [*a]\n")
    assert "b.yaml:4: this alias is inside its own anchor" in done.stderr


def test_ordinary_aliases_and_files_that_are_only_copied_build(tmp_path):
    assert build(tmp_path, "resources: [b.yaml]\n", f"{HEAD}a: &a [1]\nb: *a\n").returncode == 0
    listing = "configMapGenerator: [{name: c, files: [b.yaml]}]\n"
    assert build(tmp_path, listing, BOMB).returncode == 0


@pytest.mark.parametrize("text", [BOMB, "&a {<<: *a}"], ids=["bomb", "cycle"])
def test_no_node_is_made_whose_value_has_no_end(text):
    with pytest.raises(yaml.YAMLError):
        next(compose(text))
