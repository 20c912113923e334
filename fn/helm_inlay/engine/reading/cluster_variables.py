"""This gives a spec its cluster's variables: as `${VAR}` in a name, and as `cluster` in CEL.

With no cluster, as under plain kustomize and kpt, the spec's `vars` stand in. The real cluster may
have more variables than those, so a default as in `${VAR:=x}` does not apply there.
"""

from __future__ import annotations

from helm_inlay.engine.reading.scope import Scope
from helm_inlay.expr.envsubst import fill_known, names_in
from helm_inlay.expr.template import as_string
from helm_inlay.model.data import KeyPath, Map
from helm_inlay.model.dollars import verbatim
from helm_inlay.model.errors import InlayError, suggestion

_FIELDS = ("name", "path", "vars")


class ClusterVariables:
    """These are the variables of the cluster that one scope is evaluated for.

    None of its errors is an `AbsentError`, so `optional` hides none of them.
    """

    def __init__(self, scope: Scope) -> None:
        self.cluster = cluster = scope.catalog.host.options.cluster
        self.variables = cluster.variables if cluster else _as_texts(scope.vars)
        self.may_have_more = not cluster or bool(cluster.outside)

    def fill_known(self, text: str) -> tuple[str, bool]:
        return fill_known(text, self.variables, may_have_more=self.may_have_more)

    def fill(self, text: str) -> str:
        """Fill in every variable of a name, or raise."""
        filled, is_known = self.fill_known(text)
        if not is_known:
            missing = (n for n in names_in(filled) if self.variables.get(n) is None)
            raise self._not_known(next(missing, ""), text)
        if not filled:
            raise InlayError(f"`{text}` is empty once its variables are filled in", public=True)
        return filled

    def for_expression(self, path: KeyPath, text: str) -> Map:
        """Return the part of `cluster` that the expression `text` reads at `path`."""
        cluster, field = self.cluster, path[0] if path else ""
        if field and field not in _FIELDS:
            raise InlayError(
                f"there is no cluster.{field}, in `{text}`",
                remedy="`cluster` has `name`, `path` and `vars`",
                public=True,
            )
        if field == "vars":
            return {field: self._read(path[1:], text)}
        if not cluster:
            raise InlayError(
                f"this build is for no cluster, so `{text}` has no value",
                remedy="use `build --flux`, or `cluster.vars`, for which a spec's `vars` stand in",
                public=True,
            )
        named = {"name": cluster.name, "path": cluster.path}
        return {field: named[field]} if field in named else {**named, "vars": self._read((), text)}

    def _read(self, path: KeyPath, text: str) -> Map:
        """Return one variable, or all if `path` is empty. One that is surely not set is absent."""
        names = [str(path[0])] if path else list(self.variables)
        for name in names:
            is_listed = name in self.variables
            if self.variables[name] is None if is_listed else self.may_have_more:
                raise self._not_known(name, text)
        if not path and self.cluster and self.cluster.outside:
            raise InlayError(
                f"`{text}` reads all variables, and {self.cluster.outside} may set more",
                remedy="name each one, as in `cluster.vars.region`",
                public=True,
            )
        found: Map = verbatim({n: self.variables[n] for n in names if n in self.variables})
        return found

    def _not_known(self, name: str, text: str) -> InlayError:
        cluster = self.cluster
        remedy = "set it in the Kustomization's `postBuild.substitute`"
        if not cluster:
            why = "this build is for no cluster"
            remedy = f"use `build --flux`, or set `{name}` in a spec's `vars`"
        elif name in self.variables:
            why = f"in {cluster.path} it is secret, or something else may override it"
        elif cluster.outside:
            why = f"in {cluster.path} only {cluster.outside} could set it"
        else:
            why = f"{cluster.path} does not set it for this path"
            remedy = suggestion(name, self.variables) or remedy
        return InlayError(
            f"the variable {name} of `{text}` is not known: {why}", remedy=remedy, public=True
        )


def _as_texts(variables: Map) -> dict[str, str | None]:
    return {
        name: as_string(value, name) if isinstance(value, str | int | float) else None
        for name, value in variables.items()
    }
