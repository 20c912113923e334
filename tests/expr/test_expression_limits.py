"""A slow or greedy expression is an error like any other, in a process that lives on."""

import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from helm_inlay.expr import cel
from helm_inlay.expr.cel_cost import is_trivial
from helm_inlay.expr.source_path import select
from helm_inlay.expr.worker import OverrunError, Worker
from helm_inlay.model.dollars import AsWritten
from helm_inlay.model.errors import InlayError
from support.harness import write
from support.servers import wait_for

SLOW = (
    "cel.bind(s, ['keyword']"
    + ".map(x, x + x + x + x)" * 9
    + "[0], s.substring(0, 9000).split('').all(c, !s.matches('[^#]*#')))"
)
GREEDY = "['keyword']" + ".map(x, x + x + x + x + x + x + x + x)" * 10
linux = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc")


def evaluate(text, ingredients=None, /, **variables):
    return cel.evaluate(text, {"vars": variables}, [] if ingredients is None else ingredients)


@linux
@pytest.mark.parametrize(("text", "message"), [(SLOW, "more than 1.5 s"), (GREEDY, "192 MiB")])
def test_later_expressions_work_and_the_caller_keeps_its_limits(text, message):
    before = resource.getrlimit(resource.RLIMIT_DATA), signal.getitimer(signal.ITIMER_PROF)
    with pytest.raises(InlayError, match=message):
        evaluate(text)
    assert evaluate("fromYaml(vars.text).a", text="a: 1") == 1
    assert cel.matches_whole("a.*", ["b", "ab"])
    assert (
        resource.getrlimit(resource.RLIMIT_DATA),
        signal.getitimer(signal.ITIMER_PROF),
    ) == before


@pytest.mark.parametrize("depth", [4, 9], ids=["large-result", "many-steps"])
def test_a_greedy_jsonpath_is_an_error(depth):
    with pytest.raises(InlayError, match="visits over"):
        select([[[[[[[[["x" * 100_000]]]]]]]]], "[0,0,0,0,0,0,0,0]" * depth, "data")


def test_threads_get_their_own_results_errors_and_strings():
    def job(number):
        parsed = []
        assert evaluate("vars.n + 1", n=number) == number + 1
        assert (
            evaluate("fromYaml(vars.text).k", parsed, text=f"k: {number}\nv: '${{V{number}}}'")
            == number
        )
        assert [(type(s), s, s.style) for s in parsed] == [(AsWritten, f"${{V{number}}}", "'")]
        with pytest.raises(InlayError, match=rf"its line {number + 1}\)"):
            evaluate("fromYaml(vars.text)", text="\n" * number + "a: *b")
        return number

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(job, range(200))) == list(range(200))


def test_a_call_that_keeps_ending_the_worker_is_not_tried_for_ever(tmp_path, monkeypatch):
    code = "import os\ndef end(path): open(path, 'a', 1).write('x\\n'); os._exit(9)\nsame = str\n"
    monkeypatch.syspath_prepend(write(tmp_path, {"served.py": code}))
    worker = Worker("served")
    for _ in range(10):
        with pytest.raises(OverrunError, match="code 9"):
            worker.call("end", str(tmp_path / "tries"))
        assert worker.call("same", "text") == "text"
    assert len((tmp_path / "tries").read_text().split()) == 3


@pytest.mark.parametrize(
    "text",
    [
        "vars.l.map(a, vars.l.map(b, b))",
        "vars.l.map(a, [a, a]).map(a, [a, a])",
        "vars.s.replace('', vars.s) . replace // why\n ('', vars.s)",
        "toJson(toJson(vars.s))",
        "cel.bind(a, vars.s + vars.s, a + a)",
        "fromYaml(vars.s)",
        "vars.s.matches(vars.s)",
        "vars.s.format([1.0])",
        "'%.999999999f'.format([1.0])",
        "'%\\x2e999999999f'.format([1.0])",
        "('%' + '.999999999f').format([1.0])",
        "vars.s" + " + vars.s" * 20,
    ],
)
def test_what_could_grow_is_never_run_without_limits(text):
    variables = {"vars": {"s": "x" * 50, "l": [1, 2]}}
    assert is_trivial("vars.l.map(a, '%s'.format([vars.s]))", variables)
    assert not is_trivial(text, variables)


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
    except OSError:
        return "Z"


@linux
@pytest.mark.parametrize("ending", ["kill", "kill-while-busy", "ctrl-c", "return"])
def test_the_worker_holds_none_of_the_host_s_pipes_and_ends_with_its_parent(ending):
    script = f"""
import signal, sys
from helm_inlay.expr import cel
signal.signal(signal.SIGINT, signal.default_int_handler)
cel.matches_whole('a.', ['ab'])
print(cel._worker._process._id, flush=True)
try:
    sys.stdin.readline() and cel.evaluate({SLOW!r}, {{}}, [])
except KeyboardInterrupt:
    sys.exit(130)
"""
    inherited = os.pipe()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", script], **pipes, pass_fds=inherited, start_new_session=True
    ) as parent:
        worker = int(parent.stdout.readline())
        ours = [*inherited, *(getattr(parent, name).fileno() for name in pipes)]
        held = {os.readlink(link) for link in Path(f"/proc/{worker}/fd").iterdir()}
        assert not held & {os.readlink(f"/proc/self/fd/{number}") for number in ours}
        if ending in ("kill-while-busy", "ctrl-c"):
            wait_for(lambda: state_of(worker) == "S", "the worker's rest")
            os.write(parent.stdin.fileno(), b"\n")
            wait_for(lambda: state_of(worker) == "R", "the slow expression")
        if ending == "ctrl-c":
            os.killpg(parent.pid, signal.SIGINT)
        elif ending != "return":
            parent.kill()
        assert parent.communicate() == (b"", b"")
    for number in inherited:
        os.close(number)
    assert parent.returncode == {"ctrl-c": 130, "return": 0}.get(ending, -signal.SIGKILL)
    wait_for(lambda: state_of(worker) == "Z", "the worker's end")
