"""The manual's commands run, its specs are valid, and its excerpts are those of the examples."""

import json
import re
import shutil

import jsonschema
import pytest

from helm_inlay import __version__
from helm_inlay.model.spec import HelmValues
from helm_inlay.model.struct import decode
from support.harness import assert_expected, commit, helm_values, parse, release, run
from support.programs import ROOT, need
from support.servers import kubeconfig

PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]
SCHEMA = ROOT / "docs/helmvalues.schema.json"
# These set up an environment. test_install.py covers the installs, and .ci/image the Dockerfile.
NOT_RUN_HERE = ("examples/run", "tests/run", "benchmarks/run", "pipx install", "docker build")


def blocks(page, *languages):
    found = re.findall(r"(?ms)^```(\w+)\n(.*?)^```$", page.read_text())
    return [(language, text) for language, text in found if language in languages]


def is_part(part, whole):
    if isinstance(part, dict):
        return isinstance(whole, dict) and all(is_part(v, whole.get(k)) for k, v in part.items())
    return part == whole


def assert_valid(spec):
    jsonschema.validate(spec, json.loads(SCHEMA.read_text()))
    decode(HelmValues, spec, (), problems := [])
    assert problems == []


@pytest.fixture
def shell(tmp_path, cluster, docker):
    """Run a script at the root of a copy of the examples, with a cluster named `lab`."""
    need("kustomize", "kubectl", "kpt")
    clone = tmp_path / "clone"
    shutil.copytree(ROOT / "examples", clone / "examples")
    for name in ("Kptfile", ".krmignore"):
        shutil.copy(ROOT / name, clone)
    commit(clone)
    lab = cluster.cluster, {"token": cluster.tokens["reader"]}
    env = {**docker, "HOME": tmp_path, "KUBECONFIG": kubeconfig(tmp_path / "config", {"lab": lab})}
    return lambda script: run("bash", "-eo", "pipefail", "-c", script, cwd=clone, env=env).ok().out


@pytest.mark.parametrize(
    ("language", "text"),
    [
        pytest.param(*block, id=f"{page.name}-{number}")
        for page in PAGES
        for number, block in enumerate(blocks(page, "sh", "console"))
        if not block[1].startswith(NOT_RUN_HERE)
    ],
)
def test_commands_succeed_and_print_what_the_page_shows(language, text, shell):
    if language == "sh":
        shell(text)
    else:
        commands = re.findall(r"(?m)^\$ (.*)", text)
        assert shell("\n".join(commands)) == re.sub(r"(?m)^\$ .*\n", "", text)


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(text, id=f"{page.name}-{number}")
        for page in PAGES
        for number, (_, text) in enumerate(blocks(page, "yaml"))
        if "kind: Network\n" not in text
    ],
)
def test_yaml_is_a_valid_spec_or_an_excerpt_of_an_example(text):
    documents = parse(text)
    if named := re.match(r"# (examples/\S+)", text):
        originals = parse((ROOT / named[1]).read_text())
        assert all(any(is_part(part, whole) for whole in originals) for part in documents)
    else:
        (document,) = documents
        assert_valid(document if "kind" in document else helm_values(**document))


@pytest.mark.parametrize("field", ["valuesExpr", "sourcePath"])
def test_the_tables_of_expressions_are_right(field, inlay):
    page = ROOT / "docs/expressions.md"
    (network,) = parse(blocks(page, "yaml")[0][1])
    table = page.read_text().partition(f"| `{field}` | Result |\n")[2].partition("\n\n")[0]
    rows = re.findall(r"\| `(.*)` \| `(.*)` \|", table)
    source = {"apiVersion": network["apiVersion"], "kind": "Network", "name": "main"}
    layers = [
        {"object": source, field: text, "targetPath": f"v{i}"} for i, (text, _) in enumerate(rows)
    ]
    values = inlay([release(), network], layers=layers).values
    assert list(values.values()) == [json.loads(result) for _, result in rows] != []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
            assert heading in [re.sub(r"[^\w -]", "", t).replace(" ", "-") for t in titles]


def test_the_committed_schema_is_current_and_takes_every_example():
    assert_expected(SCHEMA, run("helm-inlay", "schema").ok().out)
    specs = [parse(file.read_text())[0] for file in ROOT.glob("examples/**/inlay.yaml")]
    assert specs
    for spec in specs:
        assert_valid(spec)
    with pytest.raises(jsonschema.ValidationError):
        assert_valid(helm_values(layers=[{"flie": "values.yaml"}]))


def test_the_manual_names_every_field_command_and_variable():
    manual = "".join(page.read_text() for page in PAGES)
    fields = re.findall(r'"(\w+)": \{\n +"description"', SCHEMA.read_text())
    usage = run("helm-inlay", "--help").ok().out
    names = re.findall(r"(?m)^ {2,4}([a-z]+|[A-Z]+_\w+)  ", usage)
    assert {"targetPath", "explain", "HELM_INLAY_ROOT"} <= {*fields, *names}
    assert [name for name in (*fields, *names) if not re.search(rf"\b{name}\b", manual)] == []


def test_the_version_is_the_newest_of_the_changelog():
    assert run("helm-inlay", "--version").ok().out == f"helm-inlay {__version__}\n"
    assert re.search(r"(?m)^## (\d.*)", (ROOT / "CHANGELOG.md").read_text())[1] == __version__
