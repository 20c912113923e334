"""Only this module calls the CEL library, and it works around that library's quirks.

It also runs in the worker, which should start quickly. Most expressions need neither JSON nor YAML,
so these are imported late.
"""

from __future__ import annotations

from _thread import allocate_lock

from cel_expr_python import cel

from helm_inlay.expr.cel_protocol import NUL, VARIABLES, CelOutcome, to_input
from helm_inlay.model import limits

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.model.data import Data, Map

_EXTENSIONS = ("strings", "sets", "encoders", "optional", "bindings")
_KEPT_PROGRAMS = 4096  # This bounds the memory. `lru_cache` would slow the worker's start.
_LIBRARY_ERRORS = (RuntimeError, SystemError, ValueError)


class _StopError(Exception):
    """An evaluation ends without a value. The caller gets the `outcome` and the `message`."""

    def __init__(self, message: str, outcome: int = CelOutcome.REFUSED) -> None:
        self.message, self.outcome = message, outcome


class _Runtime:
    """The runtime holds the CEL environment and compiled programs. It runs one at a time."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._programs: dict[str, Data] = {}
        self._environment = self._new_environment()
        # The library passes our functions only their argument, and hides their errors. So they
        # leave the strings that they parse, and their failure, in these two attributes.
        self._parsed: list[str] = []
        self._failure: _StopError | MemoryError | None = None

    def evaluate(self, text: str, ordered: str, variables: Map) -> tuple[int, Data, list[str]]:
        """Return a `CelOutcome`, its value or message, and the strings that `fromYaml` read.

        `text` is what the user wrote, and `ordered` is the same after `with_ordered_walks`.
        """
        with self._lock:
            self._parsed, self._failure = [], None
            try:
                self._compile(text)  # A syntax error must give the columns that the user wrote.
                return CelOutcome.VALUE, _plain(self._run(ordered, variables)), self._parsed
            except _StopError as stop:
                return stop.outcome, stop.message, []

    def matches(self, pattern: str, text: str) -> bool | None:
        """Say whether the pattern matches, or return None if it is no regular expression."""
        result = self._compile("data.matches(self)").eval(data={"self": pattern, "data": text})
        return None if result.type() == cel.Type.ERROR else bool(result.plain_value())

    def _run(self, text: str, variables: Map) -> Data:
        try:
            return self._result(text, variables)
        except _LIBRARY_ERRORS as error:
            if "Iteration budget" in str(error):
                raise _StopError("its loops take more than 10,000 steps") from None
        # The library cannot hand over an optional, so ask again for a list of it.
        try:
            found = self._result(f"[?{text}\n]", variables)
        except (*_LIBRARY_ERRORS, _StopError):
            raise _StopError(
                "its result is not plain data; end each optional in it with .orValue(...)"
            ) from None
        if not found:
            raise _StopError("", CelOutcome.NO_VALUE)
        return found[0]

    def _result(self, text: str, variables: Map) -> Data:
        result = self._compile(text).eval(data=variables)
        if isinstance(self._failure, MemoryError):  # It counts even if `|| true` has hidden it.
            raise self._failure
        value = result.plain_value()
        if result.type() == cel.Type.ERROR:
            raise self._failure or _StopError(value, CelOutcome.FAILED)
        return value

    def _compile(self, text: str) -> Data:
        if text not in self._programs:
            if len(self._programs) >= _KEPT_PROGRAMS:
                self._programs.clear()
            try:
                self._programs[text] = self._environment.compile(text)
            except RuntimeError as error:
                raise _StopError(str(error), CelOutcome.NOT_COMPILED) from None
        return self._programs[text]

    def _new_environment(self) -> Data:
        kinds = cel.Type
        texts = [kinds.STRING, kinds.BYTES]
        numbers = [kinds.INT, kinds.UINT, kinds.DOUBLE]
        anything = [kinds.MAP, kinds.LIST, *texts, *numbers, kinds.BOOL, kinds.NULL]
        functions = {
            "fromYaml": (self._from_yaml, texts, kinds.DYN),
            "toYaml": (_to_yaml, anything, kinds.STRING),
            "toJson": (_to_json, anything, kinds.STRING),
            "_sortedKeys": (_sorted_keys, [kinds.MAP], kinds.DYN),
        }
        declarations = [
            cel.FunctionDecl(
                name,
                [
                    cel.Overload(
                        f"{name}_{index}",
                        return_type=result,
                        parameters=[kind],
                        impl=self._recording_failure(function),
                    )
                    for index, kind in enumerate(parameters)
                ],
            )
            for name, (function, parameters, result) in functions.items()
        ]
        extensions = "extensions:\n" + "".join(f"- name: {name}\n" for name in _EXTENSIONS)
        return cel.NewEnv(
            config=cel.NewEnvConfigFromYaml(extensions),
            variables=dict.fromkeys(VARIABLES, kinds.DYN),
            functions=declarations,
        )

    def _recording_failure(self, function: Data) -> Data:
        def call(value: Data) -> Data:
            try:
                return function(value)
            except (_StopError, MemoryError) as error:
                if not self._failure or isinstance(error, MemoryError):
                    self._failure = error
                raise

        return call

    def _from_yaml(self, content: str | bytearray) -> Data:
        from functools import reduce

        from helm_inlay.model.data import merge, strings
        from helm_inlay.model.dollars import is_substitutable, pack
        from helm_inlay.model.errors import InlayError, TextError
        from helm_inlay.yamlio.values import read_values

        try:
            documents = [d for d in read_values(_plain(content), "") if d is not None]
        except InlayError as error:
            line = error.line if isinstance(error, TextError) else 0
            place = f" (its line {line})" if line else ""
            raise _StopError(f"fromYaml was given bad YAML{place}") from None
        if any("\0" in string for string in strings(documents)):
            raise _StopError(NUL)
        # The caller must know which strings of the result Flux may substitute variables in.
        self._parsed += pack(list(filter(is_substitutable, strings(documents))))
        if len(documents) > 1 and not all(isinstance(document, dict) for document in documents):
            raise _StopError("fromYaml merges several documents only if each is a map")
        return to_input(reduce(merge, documents)) if documents else None


def _to_yaml(value: Data) -> str:
    from helm_inlay.yamlio.dump import dump

    return dump(_plain(value)).removesuffix("\n")


def _to_json(value: Data) -> str:
    from helm_inlay.model.data import to_json

    return to_json(_plain(value))


def _sorted_keys(mapping: Map) -> list[Data]:
    if any(isinstance(key, str) and "\0" in key for key in mapping):
        raise _StopError(NUL)
    return sorted(mapping, key=lambda key: (type(key).__name__, key))


def _plain(result: Data) -> Data:
    """Convert the library's result to data that Helm values can hold, with maps in key order."""
    nodes_left = limits.NODES

    def convert(value: Data, depth: int) -> Data:
        nonlocal nodes_left
        nodes_left -= 1
        if nodes_left < 0 or depth > limits.DEPTH:
            raise _StopError(f"its result has over {limits.NODES:,} nodes or {limits.DEPTH} levels")
        if isinstance(value, dict):
            keyed = {k if isinstance(k, str) else _to_json(k): item for k, item in value.items()}
            return {key: convert(keyed[key], depth + 1) for key in sorted(keyed)}
        if isinstance(value, list):
            return [convert(item, depth + 1) for item in value]
        return _scalar(value)

    return convert(result, 0)


def _scalar(value: Data) -> Data:
    if isinstance(value, str | bytes | bytearray):
        if len(value) > limits.FILE_BYTES:
            raise _StopError(f"its result is larger than {limits.FILE_BYTES // limits.MIB} MiB")
        try:
            return value if isinstance(value, str) else value.decode()
        except UnicodeDecodeError:
            raise _StopError("its bytes are not UTF-8 text; keep them in base64") from None
    if isinstance(value, int | None) or (isinstance(value, float) and value - value == 0):
        return value
    from datetime import datetime, timedelta

    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}".rstrip("0").rstrip(".") + "s"
    raise _StopError("its result holds a type, an infinity or a NaN, which values cannot")


_runtime = _Runtime()
evaluate, matches = _runtime.evaluate, _runtime.matches
