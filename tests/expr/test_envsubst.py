"""Substitution gives what the real `flux envsubst` gives."""

import os
import random
import shutil
import subprocess

import pytest

from helm_inlay.expr.envsubst import substitute
from helm_inlay.expr.envsubst_syntax import SubstitutionError
from support import flux
from support.harness import config_map
from support.programs import need

VARIABLES = {
    "A": "abc/def.tar.gz",
    "B": "Ab-b*[a]?\\",
    "E": "",
    "N": "2",
    "M": "-3",
    "G": "*.",
    "U": "éßǆİΣᾳ€😀é",
    "D": "${A}$$",
    "é": "accent",
}
TABLE = r"""
$A $ $$ $$$ $$$$ $${A} $$${A} \${A} $} {A} ${A}${A} ${UNSET} ${D} ${é} ${1} ${#A} ${#U} ${#UNSET}
${A:=x} ${E:=x} ${E=x} ${E:-x} ${A:+x} ${E:+x} ${E:?x} ${E:=} ${E:=$$} ${E:=$${A}} ${E:={a}}
${E:=a${N}b${E:=${M}}} ${E==x} ${E:=\}} ${B,} ${B,,} ${A^} ${A^^} ${A^,} ${U^^} ${U,,} ${U^}
${A:1} ${A:1:2} ${A:1::2} ${A:${M}} ${A:${M}:${N}} ${A:99} ${A:99:-1} ${A:x} ${A:1:x} ${A:01:+2}
${A:1:0} ${U:2:2} ${U:0:1}${U:1} ${A:99999999999999999999} ${A:1_0} ${A:1:2:3}
${A#*.} ${A##*.} ${A%.*} ${A%%.*} ${A#*} ${A##*} ${A#[a-c]} ${A%[a-z]} ${A%]z-a[} ${A#[^x]?}
${A#[} ${A#a\} ${B#*\*} ${U##?} ${U%??} ${A#${G}} ${A###} ${A#*[]a]} ${U##*[é-ü]}
${A/a/X} ${A//a/X} ${A/#a/X} ${A/%z/X} ${A/#a/} ${A/%z/} ${A/a/} ${A/\//-} ${A/a///X} ${A/*/X}
${A/a/$$} ${A/a/$${N}} ${A/a/\\\/\x} ${A/}/x} ${U//${E}/-} ${A/${E}/-} ${A/#a/${E}} ${D/$$/x}
""".split()  # noqa: SIM905
REFUSED = r"""
${ ${} ${A ${A-x} ${A+x} ${A.b} ${A:} ${A:1:} ${A:é} ${A#} ${A/a} ${A///x} ${A^^^} ${#} ${#A:1}
${A#a${N}} ${A:${N}1} ${A/a/b${N}} ${E:=${}} ${A:2:-1} ${A²} ${{A}} ${U#?}
${A:=${A:2:-1}}
""".split()  # noqa: SIM905
SEED = int(os.environ.get("SEED", "1"))


def real(lines):
    """The command takes each line by itself, and stops at the first that it refuses."""
    need("flux")
    text = "".join(f"{line}\n" for line in lines).encode()
    command = [shutil.which("flux"), "envsubst"]
    done = subprocess.run(command, input=text, capture_output=True, env=VARIABLES)
    try:
        return None if done.returncode else done.stdout.decode().split("\n")[:-1]
    except UnicodeDecodeError:  # the controller goes on to parse it as YAML
        return None


def ours(line):
    try:
        return substitute(line, lambda name: VARIABLES.get(name, ""))
    except SubstitutionError:
        return None


def random_expression(rng, depth=0):
    def word():
        if depth < 2 and rng.random() < 0.25:
            return random_expression(rng, depth + 1)
        pieces = [*"abz.**??[]^-\\/$:12é€{}", "$$", "[a-z]", "[^a]", "]z-a[", "\\/"]
        return "".join(rng.choices(pieces, k=rng.choice([0, 1, 1, 2, 2, 3, 4])))

    def number():
        return rng.choice([str(rng.randrange(16)), "${N}", "${M}", word()])

    tail = rng.choice([
        rng.choice(["", ",", ",,", "^", "^^"]),
        rng.choice(["=", ":=", ":-", ":+", ":?"]) + word() + word(),
        f":{number()}" + rng.choice(["", f":{number()}"]),
        rng.choice(["#", "##", "%", "%%"]) + word(),
        rng.choice(["#", "##", "%", "%%"]) + rng.choice(["*{}", "{}*"]).replace("{}", word()),
        rng.choice(["/", "//", "/#", "/%"]) + f"{word()}/{word()}",
    ])  # fmt: skip
    return rng.choice(["", "", "", "$", "$$"]) + "${" + rng.choice([*VARIABLES, "X"]) + tail + "}"


def test_each_form_gives_what_flux_gives():
    assert {line: ours(line) for line in TABLE} == dict(zip(TABLE, real(TABLE), strict=True))


def test_what_flux_refuses_is_refused():
    assert [(line, ours(line), real([line])) for line in REFUSED] == [
        (line, None, None) for line in REFUSED
    ]


def test_random_expressions_give_what_flux_gives():
    rng = random.Random(SEED)
    results = {line: ours(line) for line in (random_expression(rng) for _ in range(10_000))}
    taken = {line: result for line, result in results.items() if result is not None}
    assert len(taken) > 4000
    assert taken == dict(zip(taken, real(taken), strict=True))
    refused = [line for line in results if line not in taken]
    assert [line for line in refused[:15] if real([line]) is not None] == []


def test_an_expression_may_span_lines():
    text = "a: ${E:=one\ntwo} $$\n${A/c/x\ny}\n"
    (built,) = flux.build([config_map("c", text.replace("\n", "\n\n"))], {"A": "abd"})
    lookup = {"A": "abd", "E": ""}.get
    assert substitute(text.replace("\n", "\n\n"), lookup) == built["data"]["values.yaml"]


@pytest.mark.parametrize(
    ("text", "result", "names"),
    [
        ("$$ ${Q} ${N}", "$ ${Q} 2", "QN"),
        ("${N:=${Q}}", "2", "N"),
        ("${E:=${Q}${N}}", "${E:=${Q}${N}}", "EQN"),
        ("${Q:=${N}}", "${Q:=${N}}", "QN"),
        ("${Q/$$/\\/}", "${Q/$$/\\/}", "Q"),
        ("${N/x/${Q}}", "2", "N"),
        ("${N/2/${Q}}", "${N/2/${Q}}", "NQ"),
        ("${#Q} $Q $${Q}", "${#Q} $Q ${Q}", "Q"),
    ],
)
def test_only_what_needs_an_unknown_value_stays_as_written(text, result, names):
    asked = []
    assert substitute(text, lambda name: asked.append(name) or VARIABLES.get(name)) == result
    assert "".join(asked) == names


@pytest.mark.parametrize("bad", ["${A-x}", "${A:2:-1}", "${A:0:1}", "${E:=" * 5000], ids=range(4))
def test_an_error_has_its_line_and_no_value(bad):
    with pytest.raises(SubstitutionError) as caught:
        substitute(f"one\n${{A}}\n{bad}\n", lambda name: "émile-secret")
    assert caught.value.line == 3
    assert "secret" not in str(caught.value)
