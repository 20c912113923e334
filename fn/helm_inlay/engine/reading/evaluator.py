"""The evaluator computes a spec's CEL expressions, and expands `${{ }}` in names and content.

An expression gets only the data that it names. For `objects.db.spec.port + 1`, the variables are
`{"objects": {"db": {"spec": {"port": 5432}}}}`. So we know which sources it reads, and can apply
the rules for secrets and the lock to just those.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from helm_inlay.engine.reading.expression import OF_SELF, bound, pruned, value_of
from helm_inlay.engine.reading.scope import Scope
from helm_inlay.engine.reading.secret_gate import SecretGate
from helm_inlay.expr.cel_syntax import MACROS, EvaluationError, MissingKeyError, chains
from helm_inlay.expr.template import as_string, expand, expand_text, parse
from helm_inlay.krm.item import DATA_FIELDS
from helm_inlay.model.data import Data, KeyPath, Map, merge, strings
from helm_inlay.model.dollars import has_placeholder
from helm_inlay.model.errors import AbsentError, InlayError, cannot_follow, suggestion
from helm_inlay.model.location import Location
from helm_inlay.model.spec import KindRef, ObjectRef
from helm_inlay.sources.read_target import ReadTarget
from helm_inlay.sources.source import Source, has_ciphertext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from helm_inlay.engine.reading.cluster_variables import ClusterVariables

_BINDS_CLUSTER = rf"\b({'|'.join(MACROS)}|bind)\s*\(\s*cluster\s*,"
_IDENTITY = (("metadata", "name"), ("metadata", "namespace"))

# A read is a source, its place among the variables, and the path that is read in it.
_Read = tuple[Source, KeyPath, KeyPath]


class Evaluator:
    """An evaluator serves one layer, or one other use of a scope, such as a `target`.

    `secret` is the layer's field of that name, and `values` gives the values so far. `source` is
    what expressions call `self`.
    """

    def __init__(
        self,
        scope: Scope,
        secret: str | None = None,
        values: Callable[[KeyPath], Map] | None = None,
    ) -> None:
        self.scope = scope
        self.catalog = scope.catalog
        self.gate = SecretGate(scope.catalog, secret)
        self.source: Source | None = None
        self._values = values
        self._for_name = False
        self._context = scope.context
        # We are computing the names of these `objects`. This detects a cycle.
        self._resolving: tuple[str, ...] = ()

    def reading(self, source: Source | None) -> Evaluator:
        copy = self._copy()
        copy.source = source
        return copy

    def for_names(self) -> Evaluator:
        """Return an evaluator for a name, a path or a release, none of which can be secret."""
        copy = self._copy()
        copy._for_name = True
        return copy

    def _copy(self) -> Evaluator:
        """Make a copy that shares the gate, which must see all that the layer reads."""
        copy = object.__new__(Evaluator)
        vars(copy).update(vars(self))
        return copy

    def name(self, text: str, escape: Callable[[str], str] = str) -> str:
        """Expand each `${{ }}` in a name, path or key of the spec."""
        if "${{" not in text:
            return text
        return as_string(expand_text(text, self.for_names().required, escape), f"`{text}`")

    def path(self, text: str, escape: Callable[[str], str]) -> str:
        """Expand a path within values or an object, in which Flux's `${VAR}` has no meaning."""
        if any(map(has_placeholder, parse(text)[::2])):
            variable = text.replace("${{", "").partition("${")[2].partition("}")[0]
            raise InlayError(
                f"Flux substitutes too late for the path {text}",
                remedy=f"write ${{{{ cluster.vars.{variable} }}}}",
                public=True,
            )
        return self.name(text, escape)

    def filled(self, name: str) -> str:
        """Fill in Flux's `${VAR}` in an expanded name. A variable that is not known is an error."""
        return self._cluster_variables().fill(name) if has_placeholder(name) else name

    def filled_if_known(self, text: Data) -> Data:
        """Fill in the known variables of an object's own name or label, and leave the others."""
        if not isinstance(text, str) or not has_placeholder(text):
            return text
        return self._cluster_variables().fill_known(text)[0]

    def _cluster_variables(self) -> ClusterVariables:
        from helm_inlay.engine.reading.cluster_variables import ClusterVariables

        options = self.catalog.host.options
        if options.variables and not options.cluster:
            self.gate.outside = "--var"
        return ClusterVariables(self.scope)

    def content(self, data: Data, locate: Callable[[KeyPath], Location]) -> Data:
        try:
            return expand(data, self.required, locate)
        except InlayError as error:
            # An expression that stands in a secret's content is itself secret.
            error.public = error.public and not (
                self.source and self.source.label in self.gate.secrets
            )
            raise

    def required(self, text: str) -> Data:
        """Evaluate an expression whose failure `optional` must not hide."""
        try:
            return self.evaluate(text)
        except AbsentError as error:
            raise error.required() from None

    def context(self) -> ReadTarget:
        copy = self._copy()
        copy._context = ""  # The context cannot depend on itself.
        return self.catalog.context(copy.filled(copy.name(self._context)))

    def address(self, ref: KindRef) -> tuple[str, str]:
        return self.name(ref.api_version or "v1"), self.name(ref.kind)

    def namespace_of(self, ref: ObjectRef) -> str:
        release, here = self.scope.release, self.scope.release_here
        named = self.name(ref.namespace or "") or (here.namespace if here and ref.live else "")
        return named or (release.namespace if release else "")

    def namespace_and_name(self, ref: ObjectRef) -> tuple[str, str]:
        """Return where to look for an object, with Flux's variables filled in.

        An object of the package may have those variables in its own name or namespace. It is then
        found by that text, whatever their values are.
        """
        namespace, name = self.namespace_of(ref), self.name(ref.name)
        if ref.live:
            return self.filled(namespace), self.filled(name)
        if not has_placeholder(namespace) and not has_placeholder(name):
            return namespace, name
        api_version, kind = self.address(ref)
        group, release = api_version.rpartition("/")[0], self.scope.release
        for one in (namespace, self.filled_if_known(namespace)):
            for other in (name, self.filled_if_known(name)):
                if self.catalog.package.find(kind, group, other, one, release):
                    return one, other
        return self.filled(namespace) if ref.namespace else namespace, self.filled(name)

    def find(self, ref: ObjectRef) -> Source:
        address = (*self.address(ref), *self.namespace_and_name(ref))
        if ref.live:
            return self.catalog.live_object(self.context(), *address)
        return self.catalog.package_object(*self._as_in_package(*address), self.scope.release)

    def _as_in_package(
        self, api_version: str, kind: str, namespace: str, name: str
    ) -> tuple[str, str, str, str]:
        """Return the address of the object that has this one once Flux has substituted in it."""
        package, group = self.catalog.package, api_version.rpartition("/")[0]
        if not package.find(kind, group, name, namespace, self.scope.release):
            for item in package.of_kind(kind, group):
                if (
                    item.is_substituted_by_flux
                    and self.filled_if_known(item.name) == name
                    and self.filled_if_known(item.namespace) == namespace
                ):
                    return api_version, kind, item.namespace, item.name
        return api_version, kind, namespace, name

    def named_object(self, name: str) -> Source | None:
        if name in self._resolving:
            raise InlayError(f"the name of objects.{name} depends on itself", public=True)
        ref = self.scope.objects[name]
        copy = self._copy()
        copy._resolving = (*self._resolving, name)
        try:
            source = copy.find(ref)
            if ref.optional and ref.live:
                self.gate.read(
                    [source],
                    "exists",
                    lambda: bool(source.load()),
                    exposed=(),
                    for_name=self._for_name,
                )
        except AbsentError as error:
            if ref.optional:
                return None
            raise error.required(f"objects.{name}") from None
        return source

    def evaluate(self, text: str) -> Data:
        local: Map = {}
        reads: list[_Read] = []
        for chain in chains(text):
            local = merge(local, self._resolve(chain, text, reads))
        if not reads:
            return self._compute(text, local, reads)
        sources = list({id(source): source for source, _, _ in reads}.values())
        return self.gate.read(
            sources,
            text.strip(),
            lambda: self._compute(text, local, reads),
            exposed=[source for source, _, path in reads if path not in _IDENTITY],
            given=lambda: self._bind(local, [read for read in reads if not read[0].remote]),
            for_name=self._for_name,
        )

    def inputs_to_follow(self, text: str) -> Map:
        """Return the local data of an expression that may read no source but `self`."""
        local: Map = {}
        for chain in chains(text):
            if chain[0] == "values":
                raise cannot_follow(
                    "valuesExpr reads the values so far", "put that value in `vars`"
                )
            if chain[0] == "objects" or (chain[0] == "each" and chain[1:] not in _IDENTITY):
                raise cannot_follow(
                    f"valuesExpr reads `{chain[0]}`, and a layer follows only its own object",
                    "give each object a layer",
                )
            local = merge(local, self._resolve(chain, text, []))
            if chain[0] == "each" and not self.scope.each:
                raise InlayError(f"`each` needs forEach, in `{text}`", public=True)
        return local

    def _resolve(self, chain: KeyPath, text: str, reads: list[_Read]) -> Map:
        """Return the local data that a chain such as `vars.a.b` reads.

        If the chain reads a source, that is added to `reads` instead.
        """
        scope, root, rest = self.scope, str(chain[0]), chain[1:]
        if root == "vars":
            given = self.catalog.host.options.variables
            if given and (not rest or rest[0] in given):
                self.gate.outside = "--var"
            return {root: pruned(scope.vars, rest)}
        # In `list.map(cluster, cluster.name)`, the word is the expression's own.
        if root == "cluster" and not re.search(_BINDS_CLUSTER, text):
            return {root: self._cluster_variables().for_expression(rest, text.strip())}
        if root == "release" and scope.release_here:
            return {root: pruned(scope.release_here.authored(), rest)}
        if root == "values" and self._values:
            return {root: pruned(self._values(rest), rest)}
        if root == "each" and rest in _IDENTITY and scope.each:
            return {root: pruned({"metadata": scope.each.identity}, rest)}
        if root == "each" and scope.each:
            reads.append((scope.each.source, (root,), rest))
        elif root == "objects":
            for name in [n for n in scope.objects if not rest or n == rest[0]]:
                if source := self.named_object(name):
                    reads.append((source, (root, name), rest[1:]))
            return {root: {}}
        elif self.source and root == "self":
            reads.append((self.source, (root,), rest))
        elif self.source and root in OF_SELF:
            reads.append((self.source, (), chain))
        return {}

    def _bind(self, local: Map, reads: list[_Read]) -> Map:
        for source, place, path in reads:
            try:
                view = source.load_as_served()
            except AbsentError as error:
                if source is self.source:
                    raise
                raise error.required(".".join(map(str, place))) from None
            if not path or path[0] in DATA_FIELDS:
                self.gate.refuse_seed(source)
            part = bound(view, place, path)
            if any(map(has_ciphertext, strings(part))):
                self.gate.admit(source.label, for_name=self._for_name)
            local = merge(local, part)
        return local

    def _compute(self, text: str, local: Map, reads: list[_Read]) -> Data:
        variables = self._bind(local, reads)
        from_literal = any(source.keeps_dollars() for source, _, _ in reads)
        try:
            return value_of(text, variables, from_literal=from_literal)
        except InlayError as error:
            raise self._explained(error, text, variables) from None

    def _explained(self, error: InlayError, text: str, variables: Map) -> InlayError:
        """Turn a missing variable into an error in the spec, which `optional` cannot hide."""
        for chain in chains(text):
            root, name = chain[0], chain[1] if len(chain) > 1 else ""
            known = self.scope.vars if root == "vars" else self.scope.objects
            if (
                root in ("vars", "objects")
                and name not in known
                and isinstance(error, MissingKeyError)
                and error.key == name
            ):
                hint = suggestion(str(name), known) or f"set it in a spec's `{root}`"
                return InlayError(
                    f"{root}.{name} is not set, in `{text}`", remedy=hint, public=True
                )
            if root == "cluster":
                if isinstance(error, MissingKeyError) and chain[1:3] == ("vars", error.key):
                    return InlayError(
                        f"cluster.vars.{error.key} is not set, in `{text}`",
                        remedy="set it in the Kustomization's `postBuild.substitute`",
                        public=True,
                    )
            elif root not in variables and isinstance(error, EvaluationError):
                needs = {"each": "forEach", "release": "a release", "values": "a layer"}
                return InlayError(
                    f"`{root}` needs {needs.get(str(root), 'a file or an object')}, in `{text}`",
                    public=True,
                )
        return error
