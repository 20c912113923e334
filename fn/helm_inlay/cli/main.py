"""The program starts here. Without arguments it is the KRM function, and loads no command."""

from __future__ import annotations

import atexit
import gc
import os
import sys

from helm_inlay.cli import streams
from helm_inlay.cli.yaml_import import import_yaml
from helm_inlay.model.errors import InlayError, UserError

# This is enough to merge the deepest document that the limits allow.
_RECURSION = 5000


def main() -> None:
    gc.disable()  # The data has no cycles, and collecting would take a third of the time.
    sys.setrecursionlimit(_RECURSION)
    arguments = sys.argv[1:]
    failure_code = _failure_code(arguments)
    output, errors = streams.take_over()
    try:
        code = _run(arguments, failure_code)
        sys.stdout.flush()
        # A reader such as `head` closes the pipe on purpose, so that gets no message.
        if output.failure and not isinstance(output.failure, BrokenPipeError):
            _report(InlayError(f"cannot write to stdout: {output.failure.strerror}"))
        sys.stderr.flush()
        if output.failure or errors.failure:
            code = failure_code
    except KeyboardInterrupt:
        code = 130
    # A normal exit would free each object, and wait for reads that nobody needs any more.
    atexit._run_exitfuncs()
    os._exit(code)


def _failure_code(arguments: list[str]) -> int:
    """Return the exit code for an error.

    It is 2 for `diff`, `check` and `lock --check`, whose exit code 1 is an answer, as for `kubectl
    diff`. Otherwise it is 1.
    """
    checks_lock = arguments[:1] == ["lock"] and any(
        word.startswith("--ch") and "--check".startswith(word) for word in arguments
    )
    return 2 if checks_lock or arguments[:1] in (["diff"], ["check"]) else 1


def _run(arguments: list[str], failure_code: int) -> int:
    try:
        return _dispatch(arguments)
    except SystemExit as ending:  # argparse exits after --help and --version.
        return int(ending.code or 0)
    except UserError as failure:
        _report(failure)
    except Exception as error:
        _report(_unexpected(error))
    return failure_code


def _report(failure: UserError) -> None:
    sys.stdout.flush()
    for error in failure.errors:
        print(f"helm-inlay: error: {error}", file=sys.stderr)


def _unexpected(error: Exception) -> InlayError:
    """Describe an exception that is not ours. Most have their text left out: it may be secret."""
    if isinstance(error, OSError):
        return InlayError(str(error))
    if isinstance(error, MemoryError | RecursionError):
        return InlayError(
            "the input is too large for this machine's memory", remedy="split the build"
        )
    if isinstance(error, UnicodeError):
        return InlayError("an argument or a value is not valid Unicode", remedy="pass UTF-8 text")
    from traceback import extract_tb

    place = extract_tb(error.__traceback__)[-1]
    where = f"{os.path.basename(place.filename)}:{place.lineno}"
    return InlayError(
        f"internal error ({type(error).__name__} at {where})", remedy="please report it"
    )


def _dispatch(arguments: list[str]) -> int:
    import_yaml()
    if (not arguments and not sys.stdin.isatty()) or (
        arguments[:1] == ["plugin"] and arguments[1:]
    ):
        from helm_inlay.cli import function

        return function.as_plugin(arguments[1]) if arguments else function.as_function()
    from helm_inlay.cli.arguments import run_command

    _interrupt_when_told_to_end()
    return run_command(arguments)


def _interrupt_when_told_to_end() -> None:
    """A command that is told to end, or loses its terminal, cleans up as it does after Ctrl-C."""
    import signal

    # A signal that is ignored, as SIGHUP is under `nohup`, stays ignored.
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(n) != signal.SIG_IGN]

    def interrupt(*_: object) -> None:
        # A closed terminal sends two signals, and the second would stop the cleanup.
        for number in numbers:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
