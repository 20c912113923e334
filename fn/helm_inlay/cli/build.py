"""`helm-inlay build`."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from pathlib import Path

from helm_inlay.cli.batch import Batch
from helm_inlay.engine.host import root_of
from helm_inlay.fleet.flux import follow
from helm_inlay.fleet.output_tree import write_tree
from helm_inlay.model.errors import InlayError


def run(options: Namespace) -> int:
    directories = [Path(name) for name in dict.fromkeys(options.directory)]
    if options.source and not options.flux:
        raise InlayError("--source needs --flux")
    if options.output and os.path.isfile(options.output):
        raise InlayError(
            "-o takes a directory", options.output, remedy="for one file, redirect the output"
        )
    with Batch(dict(options.var)) as batch:
        if options.flux:
            tree = follow(directories, Path(root_of(str(directories[0]))), options.source, batch)
        else:
            renderings = batch.render([(directory, {}) for directory in directories])
            tree = dict(zip(_places(directories), (r.manifests for r in renderings), strict=True))
    if options.output:
        write_tree(Path(options.output), tree, batch.directories)
    else:
        sys.stdout.buffer.write("---\n".join(filter(None, tree.values())).encode())
    return 0


def _places(directories: list[Path]) -> list[str]:
    """One directory fills the output itself. Several keep their paths from the root."""
    if len(directories) == 1:
        return ["."]
    paths = [str(directory.resolve()) for directory in directories]
    root = os.path.commonpath([*map(root_of, paths), *paths])
    return [os.path.relpath(path, root) for path in paths]
