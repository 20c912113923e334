"""This imports PyYAML without compiling its regular expressions, which is a tenth of our start.

They belong to its pure Python reader and its resolver. We use its C parser, with a resolver of our
own, and so need none of them. Each still works: it is compiled when it is first used.
"""

from __future__ import annotations

import re


class _DeferredPattern:
    """This stands for a compiled pattern, and leaves the compiling to the first use."""

    def __init__(self, pattern: str, flags: int = 0) -> None:
        self._pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        return getattr(_compile(self._pattern, self._flags), name)


_compile = re.compile


def import_yaml() -> None:
    """Call this before any other thread starts."""
    re.compile = _DeferredPattern  # type: ignore[assignment]
    try:
        import yaml  # noqa: F401
    finally:
        re.compile = _compile
