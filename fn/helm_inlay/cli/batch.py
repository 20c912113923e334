"""Render many directories side by side, with a progress line on a terminal."""

from __future__ import annotations

import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from helm_inlay.hosts.render import Options, Rendering, render
from helm_inlay.model.data import Map
from helm_inlay.model.errors import InlayError, RunError, errors_of

_CLEAR_LINE = "\r\x1b[K"


class Batch:
    def __init__(self, variables: Map) -> None:
        self.variables = variables
        self.directories: list[Path] = []
        self._notes: dict[str, None] = {}
        self._done = 0

    def __enter__(self) -> Batch:
        return self

    def __exit__(self, *_: object) -> None:
        self._show("")
        sys.stderr.writelines(f"helm-inlay: {note}\n" for note in self._notes)

    def note(self, text: str) -> None:
        self._notes[text] = None

    def render(self, jobs: list[tuple[Path, Map]], root: Path | None = None) -> list[Rendering]:
        """Each job is a directory, and further fields for its kustomization."""
        self.directories += [directory for directory, _ in jobs]
        renderings, errors = [], []
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            futures = [
                pool.submit(render, d, Options(self.variables, kustomization=extra, root=root))
                for d, extra in jobs
            ]
            for (directory, _), future in zip(jobs, futures, strict=True):
                self._done += 1
                self._show(
                    f"Rendering {self._done}/{len(self.directories)} {os.path.relpath(directory)}"
                )
                # The same release may be in several directories, so say which.
                prefix = f"{os.path.relpath(directory)}: " if len(self.directories) > 1 else ""
                try:
                    renderings.append(future.result())
                    self._notes.update(
                        dict.fromkeys(prefix + note for note in renderings[-1].notes)
                    )
                except (InlayError, RunError) as failure:
                    errors += [
                        e if e.where else InlayError(prefix + str(e)) for e in errors_of(failure)
                    ]
        if errors:
            raise RunError(errors)
        return renderings

    def _show(self, progress: str) -> None:
        if sys.stderr.isatty():
            sys.stderr.write(_CLEAR_LINE + progress[: shutil.get_terminal_size().columns - 1])
            sys.stderr.flush()
