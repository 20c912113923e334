"""How `build`, `lock`, `explain` and `diff` talk to the functions that their host starts."""

from __future__ import annotations

import json
import os

from helm_inlay.model.data import Map, to_json

VARIABLE = "HELM_INLAY_SESSION"
OPTIONS = "options.json"
MIRROR = "mirror"  # stands in for the root, with one kustomization edited


class Session:
    """A directory with the command's options, where each run leaves its reports."""

    def __init__(self, folder: str = "", options: Map | None = None) -> None:
        options = options or {}
        self.folder = folder
        self.vars: Map = options.get("vars", {})
        self.locking: bool = options.get("locking", False)
        self.tracing: bool = options.get("tracing", False)
        # The kustomization being built, for which the closing run stands in.
        self.directory: str = options.get("directory", "")
        self.root: str = options.get("root", "")

    @classmethod
    def current(cls) -> Session:
        folder = os.environ.get(VARIABLE)
        if not folder:
            return cls()
        with open(os.path.join(folder, OPTIONS), encoding="utf-8") as file:
            return cls(folder, json.load(file))

    @property
    def is_closing(self) -> bool:
        return bool(self.folder) and os.path.samefile(self.folder, ".")

    def working_directory(self) -> str:
        """The user's directory for which this run was started."""
        if self.is_closing:
            return self.directory
        here, mirror = os.getcwd(), os.path.join(self.folder, MIRROR)
        if self.folder and os.path.commonpath([here, mirror]) == mirror:
            return os.path.normpath(os.path.join(self.root, os.path.relpath(here, mirror)))
        return here

    def report(self, content: Map) -> None:
        name = f"{len(os.listdir(self.folder)):06}.report"
        with open(os.path.join(self.folder, name), "w", encoding="utf-8") as file:
            file.write(to_json(content))

    def reports(self) -> list[Map]:
        """What the runs have reported, oldest first."""
        found = []
        for name in sorted(os.listdir(self.folder)):
            if name.endswith(".report"):
                with open(os.path.join(self.folder, name), encoding="utf-8") as file:
                    found.append(json.load(file))
        return found
