"""These classes declare the fields of a HelmValues, for validation and for its JSON Schema."""

from __future__ import annotations

from helm_inlay.model.data import MISSING, Data, Map
from helm_inlay.model.struct import Struct, field

GROUP = "helm-inlay.dev"
API_VERSION = f"{GROUP}/v1"
RECORD_KIND = "HelmValuesRecord"
RELEASE_GROUP = "helm.toolkit.fluxcd.io"
SOURCE_GROUP = "source.toolkit.fluxcd.io"
DATA_KINDS = ("ConfigMap", "Secret")
DEFAULT_KEY = "values.yaml"
WATCH = {"reconcile.fluxcd.io/watch": "Enabled"}
FOLLOW = f"{GROUP}/follow"  # This names both the label and the annotation of a followed ConfigMap.
DEFAULT_MARKERS = "^&|^^"

_ANY_MAP = {str: object}
_LIVE = "Read from the cluster instead of the package."
_NAMESPACE = "The namespace. Default: the release's."
_NOT_FOLLOWED = {
    "mergeLists": "the follower does not see the other layers' lists",
    "appendLists": "the follower does not see the other layers' lists",
    "template": "the object's content could name what only the build knows",
    "secret": "a followed value is kept in a ConfigMap, and no Secret is read for it",
}


class Target(Struct):
    """A target selects the releases that a spec's layers apply to."""

    name: str | None = field(
        str, "A regular expression for the whole name, with or without kustomize's prefixes."
    )
    namespace: str | None = field(str, "A regular expression for the whole namespace.")
    label_selector: str | None = field(str, "A Kubernetes selector on labels.")
    annotation_selector: str | None = field(str, "A Kubernetes selector on annotations.")
    kind: str | None = field({"HelmRelease"}, "Allowed, so that a patch's target can be copied.")


class KindRef(Struct):
    """This names a kind of object, and says whether to look in the package or the cluster."""

    api_version: str | None = field(str, "The API version. Not needed for ConfigMap and Secret.")
    kind: str = field(str, "The kind.", required=True)
    live: bool | None = field(bool, _LIVE)

    def problems(self) -> list[str]:
        if self.api_version or self.kind in DATA_KINDS:
            return []
        return [f"needs `apiVersion` for the kind {self.kind}"]


class ObjectRef(KindRef):
    """This names one object of the package or the cluster."""

    name: str = field(str, "The object's name.", required=True)
    namespace: str | None = field(str, _NAMESPACE)


class LayerObject(ObjectRef):
    """This names the object that a layer selects from."""

    follow: bool | None = field(
        bool, "Leave the live read to `helm-inlay follow`, which runs in the cluster."
    )

    def problems(self) -> list[str]:
        if self.follow and not self.live:
            return ["has follow, which needs `live: true`"]
        return super().problems()


class NamedObject(ObjectRef):
    """A named object is an entry of `objects`, which expressions can read."""

    optional: bool | None = field(bool, "Leave it out of `objects` when it does not exist.")


class ForEach(KindRef):
    """This selects the objects for each of which a release is generated."""

    namespace: str | None = field(str, "Only objects in this namespace. Default: all.")
    label_selector: str | None = field(str, "A Kubernetes selector on labels.")
    optional: bool | None = field(bool, "Allow no match, and so no release.")


class SourceRef(Struct):
    """This names the Flux source that holds a layer's file."""

    api_version: str | None = field(str, "The API version. Default: source.toolkit.fluxcd.io/v1.")
    kind: str = field(
        {"GitRepository", "OCIRepository", "Bucket"}, "The kind of Flux source.", required=True
    )
    name: str = field(str, "The source's name.", required=True)
    namespace: str | None = field(str, _NAMESPACE)
    live: bool | None = field(
        bool, "Read the source's object from the cluster instead of the package."
    )

    def as_object(self) -> ObjectRef:
        ref = ObjectRef()
        vars(ref).update(vars(self), api_version=self.api_version or f"{SOURCE_GROUP}/v1")
        return ref


class Operation(Struct):
    """An operation is one step of a patch layer, as RFC 6902 defines it."""

    op: str = field(
        {"add", "remove", "replace", "move", "copy", "test"}, "The operation.", required=True
    )
    path: str = field(str, "A JSON Pointer into the values.", required=True)
    from_: str | None = field(str, "Where `move` and `copy` take the value from.")
    value: Data = field(object, "The value for `add`, `replace` and `test`.")

    def __init__(self) -> None:
        self.value = MISSING

    def problems(self) -> list[str]:
        if self.op in ("move", "copy") and self.from_ is None:
            return [f"needs `from` for {self.op}"]
        if self.op in ("add", "replace", "test") and self.value is MISSING:
            return [f"needs `value` for {self.op}"]
        return []


class Layer(Struct):
    """A layer says where some values come from, and how they are merged into a release."""

    file: str | None = field(
        str, "A path or glob, from the kustomization or package; a leading / is the root."
    )
    source_ref: SourceRef | None = field(SourceRef, "The Flux source that holds `file`.")
    object_: LayerObject | None = field(LayerObject, "An object of the package or the cluster.")
    values: Map | None = field(_ANY_MAP, "A literal map.")
    patch: list[Operation] | None = field([Operation], "RFC 6902 operations on the values so far.")
    values_key: str | None = field(str, "A key of a ConfigMap or Secret. Default: values.yaml.")
    source_path: str | None = field(
        str, "A JSON Pointer (if it starts with /) or a JSONPath into the source."
    )
    values_expr: str | None = field(
        str, "A CEL expression. Without another source, it is the source."
    )
    format: str | None = field({"yaml", "text"}, "Parse the content, or keep it as one string.")
    target_path: str | list[str] | None = field(
        (str, [str]), "Where the result goes, in Helm's --set syntax."
    )
    optional: bool | None = field(
        bool, "Skip the layer when its file, object, key or path is absent."
    )
    template: bool | None = field(bool, "Expand ${{ }} in the layer's content.")
    merge_lists: dict[str, str] | None = field(
        {str: str}, "For each list's path, the key by which its items merge."
    )
    append_lists: list[str] | None = field([str], "The paths of lists that are appended to.")
    priority: int | None = field(
        int, "Higher wins. Default: 0, or 2 with targetPath or patch; spec.values is 1."
    )
    secret: str | None = field(
        {"emit", "reveal"}, "Put the result in a generated Secret, or declare it not sensitive."
    )

    @property
    def rank(self) -> int:
        if self.priority is not None:
            return self.priority
        return 0 if self.target_path is None and self.patch is None else 2

    @property
    def is_followed(self) -> bool:
        return bool(self.object_ and self.object_.follow)

    @property
    def selects(self) -> bool:
        return (self.values_key, self.source_path, self.values_expr) != (None, None, None)

    def problems(self) -> list[str]:
        sources = self._given("file", "object", "values", "patch")
        selectors = self._given("valuesKey", "sourcePath", "valuesExpr")
        shaping = self._given("format", "targetPath", "mergeLists", "appendLists")
        if len(sources) > 1:
            return [f"has {' and '.join(sources)}; give each its own layer"]
        if not sources and self.values_expr is None:
            return ["needs one of file, object, values, patch and valuesExpr"]
        if len(selectors) > 1:
            return [f"has {' and '.join(selectors)}; keep one"]
        if self.source_ref and self.file is None:
            return ["has sourceRef, which needs `file`"]
        if self.patch is not None and selectors + shaping:
            return [f"has patch, which cannot have {' or '.join(selectors + shaping)}"]
        if self.object_ and self.object_.kind not in DATA_KINDS and not selectors:
            return [f"needs sourcePath or valuesExpr to select from a {self.object_.kind}"]
        if self.target_path in ("", []) or self.file == "":
            return ["has an empty path"]
        for name, why in _NOT_FOLLOWED.items() if self.is_followed else ():
            if getattr(self, self.fields[name][0]):
                return [f"has follow, which cannot have {name}: {why}"]
        return []

    def _given(self, *names: str) -> list[str]:
        return [name for name in names if getattr(self, self.fields[name][0]) is not None]


class ReleaseTemplate(Struct):
    """A template is the HelmRelease that a spec generates, before `${{ }}` is expanded."""

    api_version: str | None = field(str, "Default: helm.toolkit.fluxcd.io/v2.")
    kind: str | None = field({"HelmRelease"}, "Allowed, so that a whole release can be copied.")
    metadata: Map = field(_ANY_MAP, "The release's metadata, with at least a name.", required=True)
    spec: Map = field(_ANY_MAP, "The release's spec.", required=True)


class SpecBody(Struct):
    """This is the `spec` field of a HelmValues."""

    target: Target | None = field(Target, "The releases that the layers apply to. Default: all.")
    vars: Map | None = field(
        _ANY_MAP, "Variables for expressions, shared by the run; the later spec wins."
    )
    objects: dict[str, NamedObject] | None = field(
        {str: NamedObject}, "Named objects, for expressions."
    )
    layers: list[Layer] | None = field([Layer], "Sources of values; the later wins.")
    release: ReleaseTemplate | None = field(
        ReleaseTemplate, "A HelmRelease to generate. It takes the place of target."
    )
    for_each: ForEach | None = field(
        ForEach, "Generate one release for each of these objects, which is `each`."
    )
    anchors: bool | str | None = field(
        (bool, str), "Turn on cross-file anchors: true for ^& and ^^, or 'DEFINE|USE'."
    )
    context: str | None = field(str, "The kubeconfig context for live reads.")

    def problems(self) -> list[str]:
        if self.release and self.target:
            return ["has release and target; the layers apply only to what `release` makes"]
        if self.for_each and not self.release:
            return ["has forEach, which needs `release`"]
        if isinstance(self.anchors, str):
            markers = self.anchors.split("|")
            if len(markers) != 2 or not all(markers) or markers[0] == markers[1]:
                return ["has anchors that are not two different markers, as in '^&|^^'"]
        return []


class HelmValues(Struct):
    """A HelmValues is the object in which a user configures the function."""

    api_version: str = field({API_VERSION}, "The API version.", required=True)
    kind: str = field({"HelmValues"}, "The kind.", required=True)
    metadata: Map | None = field(_ANY_MAP, "A name, and for kustomize the function annotation.")
    spec: SpecBody | None = field(
        SpecBody, "What to inline. An empty spec inlines existing valuesFrom."
    )
