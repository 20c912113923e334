"""The second process that parses values texts changes no result, however it ends."""

import os
import signal

import pytest

from helm_inlay.yamlio import parse_ahead
from support.harness import config_map, helm_values, ref, release, resource_list, run, write

PADDING = "# " + "x" * 4000 + "\n"
TEXTS = [
    "a: {b: [1, yes, 0755]}\nc: {}\n",
    'bare: ${V}\nquoted: "${V}"\nescaped: "\\x24{V}"\nblock: |\n  ${V}\n',
    "base: &x {k: 1}\ncopy: *x\n",
    "a: 1\n---\nb: 2\n",
    "${MORE}\n",
    "",
]
DISABLED = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}


@pytest.fixture(autouse=True)
def _needs_two_cores():
    if not hasattr(os, "sched_getaffinity") or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("there is no second process with one core, or outside Linux")


def on_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.mark.parametrize("broken", [{}, {"r07.yaml": "a: [\n", "r30.yaml": "a: *b\n"}])
def test_the_output_is_the_same_as_on_one_core(broken, tmp_path):
    items, files = [], {}
    for index in range(60):
        name, text = f"r{index:02}", f"# {index}\n{PADDING}{TEXTS[index % len(TEXTS)]}"
        marks = DISABLED if index % 7 == 0 and "MORE" not in text else None
        files[f"{name}.yaml"] = text
        items += [release(name, annotations=marks, valuesFrom=[ref(name)]), config_map(name, text)]
    write(tmp_path, {**files, **broken})
    spec = helm_values(layers=[{"file": "${{ release.metadata.name }}.yaml"}])
    two, one = (
        run("helm-inlay", stdin=resource_list(items, spec), cwd=tmp_path, preexec_fn=limit)
        for limit in (None, on_one_core)
    )
    assert (two.code, two.out, two.err) == (one.code, one.out, one.err)
    assert two.code == bool(broken)


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("fate", ["works", "is killed", "cannot start", "is not needed"])
def test_every_text_is_parsed_and_no_process_is_left(fate, monkeypatch):
    children, fork = [], os.fork

    def watched_fork():
        if fate == "cannot start":
            raise BlockingIOError
        children.append(fork())
        return children[-1]

    monkeypatch.setattr(os, "fork", watched_fork)
    monkeypatch.setattr(parse_ahead, "_can_fork", lambda: True)
    wanted = [{"text": f"t{index}" + "x" * 4000} for index in range(100)]
    texts = [f"text: {values['text']}\n" for values in wanted]
    parser = parse_ahead.ValuesParser()
    parser.start(texts)
    if fate == "is killed":
        os.kill(children[0], signal.SIGKILL)
    if fate == "is not needed":
        parser.close()
    if fate == "works":
        monkeypatch.setattr(parse_ahead, "read_values", None)
    assert [parser.read_values(text, "v", substituted=True)[0] for text in texts] == wanted
    parser.close()
    assert len(children) == (fate != "cannot start")
    assert not any(os.path.exists(f"/proc/{child}") for child in children)
