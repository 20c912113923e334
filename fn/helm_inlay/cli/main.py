"""The entry point. Without arguments it is the function, and loads nothing else."""

from __future__ import annotations

import atexit
import gc
import os
import sys

from helm_inlay.model.errors import InlayError, RunError, errors_of

# Enough for a merge of the deepest document that the limits allow.
_RECURSION = 5000


def main() -> None:
    gc.disable()  # the data has no cycles, and collecting would take a third of the time
    sys.setrecursionlimit(_RECURSION)
    arguments = sys.argv[1:]
    # Exit code 1 means "different" for `diff`, as for kubectl's, and "found" for `check`.
    failure_code = 2 if arguments[:1] in (["diff"], ["check"]) else 1
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
    except (InlayError, RunError) as failure:
        report(failure)
        code = failure_code
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        code = failure_code
    except Exception as error:
        report(_unexpected(error))
        code = failure_code
    # Freeing each object, and waiting for reads that nobody needs any more, would only take time.
    atexit._run_exitfuncs()
    sys.stderr.flush()
    os._exit(code)


def report(failure: InlayError | RunError) -> None:
    for error in errors_of(failure):
        print(f"helm-inlay: error: {error}", file=sys.stderr)


def _unexpected(error: Exception) -> InlayError:
    """Any other exception's text is left out: it may quote a secret."""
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
    if (not arguments and not sys.stdin.isatty()) or (
        arguments[:1] == ["plugin"] and arguments[1:]
    ):
        from helm_inlay.cli import function

        return function.as_plugin(arguments[1]) if arguments else function.as_function()
    import signal

    from helm_inlay.cli.commands import run_command

    # A command that is told to end cleans up as it does after Ctrl-C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    return run_command(arguments)
