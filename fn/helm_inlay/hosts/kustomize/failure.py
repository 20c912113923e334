"""Say why kustomize has failed: the cause first, and the line that it comes from.

kustomize gives one sentence that wraps the cause in the path of every level above it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from helm_inlay.hosts.kustomize import steps as kinds
from helm_inlay.hosts.kustomize.inputs import Node
from helm_inlay.hosts.kustomize.process import FailedError
from helm_inlay.hosts.kustomize.steps import Place
from helm_inlay.hosts.kustomize.tree import Tree
from helm_inlay.hosts.spots import documents
from helm_inlay.model.data import Data, get, to_json
from helm_inlay.model.errors import InlayError, RunError, suggestion
from helm_inlay.sources.files import decode
from helm_inlay.yamlio.load import Reader

_LEVEL = r"(?:recursed \w+ (?:of|from)|couldn't make target for) path '([^']*)': "
_WRAPPERS = (
    r"^(?:Error: |error: |accumulating (?:resources|components): |accumulateDirectory: \"?"
    r"|accumulation err='|merging from generator [^}]*\}+: |invalid Kustomization: |json: "
    r"|trouble configuring builtin \w+ with config: `(?s:.*)`: )+"
)
_LONGEST = 300


class UnknownFieldError(InlayError):
    """kustomize refuses a field of the outermost kustomization, which Flux reads less strictly."""


def explain_failure(failure: FailedError, tree: Tree) -> RunError:
    return RunError([*_bad_files(tree)] or [_from_message(failure, tree)])


def _bad_files(tree: Tree) -> Iterator[InlayError]:
    scanned = set() if tree.top.file else set(tree.top.resources)
    patches = [step.file for step in tree.steps_of(kinds.PATCH) if step.file]
    for path in (*tree.resources, *patches):
        name = tree.name(path)
        try:
            text = decode(tree.files.read(path), name)
            parsed = list(Reader(text, name).documents())
            for document, spot in zip(parsed, documents(text, name), strict=False):
                if path not in patches and document:
                    _check_manifest(document, str(spot))
        except InlayError as error:
            if path in scanned and not error.remedy:
                error.remedy = "if it is no manifest, list it in .sourceignore"
            elif path in scanned:
                error.remedy += ", or list the file in .sourceignore"
            yield error


def _check_manifest(document: Data, where: str) -> None:
    if not isinstance(document, dict):
        raise InlayError("this document is not an object", where)
    if not document.get("kind"):
        has_typo = suggestion("kind", document)
        raise InlayError(
            "this document has no `kind`", where, remedy="check its spelling" if has_typo else ""
        )
    if not str(document["kind"]).endswith("List") and not isinstance(
        get(document, ("metadata", "name")), str | int
    ):
        raise InlayError(
            f"this {document['kind']} has no metadata.name", where, remedy="give it one"
        )


def _from_message(failure: FailedError, tree: Tree) -> InlayError:
    said = "\n".join(line for line in failure.said.splitlines() if not line.startswith("# Warning"))
    said = said.replace(f"{failure.folder}/", "").replace(failure.folder, ".")
    *levels, cause = re.split(_LEVEL, said.strip())
    node = next((n for n in tree.top.nodes if levels[-1:] == [n.directory]), tree.top)
    cause = re.sub(_WRAPPERS, "", cause).partition("': must build at directory")[0]
    cause = re.sub(r'(?s)\[patch: ".*"\]', "an inline patch", cause.replace('\\"', '"'))
    cause = " ".join(cause.split()).rstrip('"' if cause.count('"') % 2 else "")
    if cause.startswith("external plugins disabled") or "external plugins disabled" in cause:
        plugin = cause.rpartition(" ")[2]
        return InlayError(
            f"a remote base lists the function {plugin}",
            tree.name(node.file),
            remedy="pass --allow-exec if you trust it",
        )
    shown = cause if len(cause) <= _LONGEST else f"{cause[:_LONGEST]}..."
    is_skipped = node is tree.top and re.match("unknown field|cannot unmarshal", cause)
    return (UnknownFieldError if is_skipped else InlayError)(
        f"{shown} (kustomize failed)", _likeliest(cause, node, tree)
    )


def _likeliest(cause: str, node: Node, tree: Tree) -> str:
    """The field of the kustomization that has most of the names that the cause gives."""
    words = {w.strip(".:") for w in re.findall(r"/[\w/~.-]+|[\w-]+", cause)}
    words |= {part for word in words for part in word.split("/") if "." in word}
    if unknown := re.search(r'unknown field "(\w+)"', cause):
        text = tree.inputs.text(node.file) if node.file else ""
        if found := re.search(rf"\b{unknown[1]}\b\W*:", text):
            return f"{tree.name(node.file)}:{text.count(chr(10), 0, found.start()) + 1}"
    wanted = kinds.PATCH if re.search("patch|operation", cause) else ""
    candidates = [
        (step.place, step.text or to_json(step.data))
        for step in (node.steps or tree.top.all_steps)
        if step.kind == wanted or not wanted
    ]
    entries = enumerate(kinds.listed(node.listing, "resources"))
    candidates += [
        (Place(node.file, ("resources", i)), str(entry)) for i, entry in entries if not wanted
    ]

    def shared(candidate: tuple[Place, str]) -> int:
        return sum(map(len, words & set(re.findall(r"/[\w/~.-]+|[\w-]+", candidate[1]))))

    best = max(candidates, key=shared, default=None)
    where = tree.places.where(best[0]) if best and shared(best) else ""
    return where or (f"{tree.name(node.file)}:1" if node.file else tree.name(node.directory))
