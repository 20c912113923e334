"""This module rewrites a Kptfile's pipeline for the copy that our own commands give to kpt."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from helm_inlay.kpt.kptfile import is_ours
from helm_inlay.model.data import Map, get, same
from helm_inlay.model.errors import InlayError
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.edit import edit
from helm_inlay.yamlio.load import load_one
from helm_inlay.yamlio.positions import documents

KPTFILE = "Kptfile"
MUTATORS, VALIDATORS = "mutators", "validators"


class Kptfile:
    """A `Kptfile` has the author's text, and the `steps` that kpt is to run in its place.

    `name` is the file's path from the root.
    """

    def __init__(self, text: str, name: str) -> None:
        self.text = text
        self.name = name
        self.data = load_one(text, name)
        roots = documents(text, name)
        if not isinstance(self.data, dict) or len(roots) != 1:
            raise InlayError("a Kptfile must be one YAML map", name)
        self._root = roots[0]
        self._pipeline = self.data.get("pipeline") or {}
        if not isinstance(self._pipeline, dict):
            raise InlayError("pipeline must be a map", self._root.nearest(("pipeline",)))
        self.steps = {stage: list(self._read(stage)) for stage in (MUTATORS, VALIDATORS)}

    def foreign(self) -> Iterator[InlayError]:
        """Yield an error for each function that is not ours."""
        for stage, steps in self.steps.items():
            for index, step in enumerate(steps):
                if not is_ours(step):
                    name = " and ".join(str(step[f]) for f in ("image", "exec") if step.get(f))
                    yield InlayError(
                        f"the function {name or 'of this step'} is not run by default",
                        self._root.nearest(("pipeline", stage, index)),
                        remedy="pass --allow-exec if you trust it",
                    )

    def redirect(self, command_for: Callable[[str], str]) -> None:
        """Make each step of ours run the command that `command_for` gives for its stage."""
        for stage, steps in self.steps.items():
            for step in filter(is_ours, steps):
                step.pop("image", None)
                step.pop("tag", None)
                step["exec"] = command_for(stage)

    def for_kpt(self) -> str:
        """Write the file from what we parsed, so that kpt finds no step that we have not seen."""
        return dump({**self.data, "pipeline": {**self._pipeline, **self.steps}})

    def after(self, rendered: str) -> str:
        """Return the author's text, with what functions changed outside the pipeline."""
        data = {**load_one(rendered, self.name), "pipeline": self.data.get("pipeline")}
        if "pipeline" not in self.data:
            del data["pipeline"]
        return self.text if same(data, self.data) else edit(self.text, data)

    def _read(self, stage: str) -> Iterator[Map]:
        steps, path = self._pipeline.get(stage) or [], ("pipeline", stage)
        if not isinstance(steps, list) or not all(isinstance(step, dict) for step in steps):
            raise InlayError(f"pipeline.{stage} must be a list of maps", self._root.nearest(path))
        for index, step in enumerate(steps):
            yield dict(step) | self._config_map(step, (*path, index, "configMap"))

    def _config_map(self, step: Map, path: tuple[str, str, int, str]) -> Map:
        """Keep each number as it is spelt, as kpt does, so that `1.10` does not become `1.1`."""
        variables, position = get(step, ("configMap",)), self._root.at(path)
        if not position or not isinstance(variables, dict):
            return {}
        spelt = {
            key: position.text(key) or value
            for key, value in variables.items()
            if isinstance(value, int | float)
        }
        return {"configMap": {**variables, **spelt}}
