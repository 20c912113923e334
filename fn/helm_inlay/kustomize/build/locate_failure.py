"""This module turns a failure of kustomize into an error with its cause, file and line."""

from __future__ import annotations

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator

from helm_inlay.engine.hosting.secret_texts import secrets_in_yaml, values_in_env
from helm_inlay.files.confined import decode
from helm_inlay.kustomize.build.failure_causes import RESOURCE, Cause, cause_in
from helm_inlay.kustomize.build.process import KustomizeFailedError
from helm_inlay.kustomize.model import steps as kinds
from helm_inlay.kustomize.model.inputs import KustomizeDir
from helm_inlay.kustomize.model.steps import FieldRef
from helm_inlay.kustomize.model.tree import KustomizeTree
from helm_inlay.model.data import Data, KeyPath, get, to_json
from helm_inlay.model.errors import InlayError, RunError, suggestion
from helm_inlay.model.location import Location
from helm_inlay.model.typed_fields import listed
from helm_inlay.yamlio.load import DialectError, Reader
from helm_inlay.yamlio.positions import documents


class UnknownFieldError(InlayError):
    """kustomize refuses a field of the outermost kustomization, which Flux reads less strictly."""


class FluxFieldError(InlayError):
    """The fault is in a field of the Flux Kustomization, which only the caller can locate."""

    field: KeyPath = ()


def explain_failure(failure: KustomizeFailedError, tree: KustomizeTree) -> RunError:
    errors = [*_bad_files(failure, tree), *_bad_env_files(failure, tree)]
    return RunError(errors or [_from_message(failure, tree)])


def _bad_files(failure: KustomizeFailedError, tree: KustomizeTree) -> Iterator[InlayError]:
    scanned = set() if tree.top.file else set(tree.top.resources)
    patches = [step.file for step in tree.steps_of(kinds.PATCH) if step.file]
    for path in (*tree.resources, *patches):
        name = tree.name(path)
        try:
            content = tree.files.read(path)
            is_utf16 = content.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
            text = tree.inputs.text(path) if is_utf16 else decode(content, name)
            parsed = list(Reader(text, name).documents())
            for document, position in zip(parsed, documents(text, name), strict=False):
                if path not in patches and document:
                    _check_manifest(document, position.location)
        except InlayError as error:
            if isinstance(error, DialectError) and not _is_called_malformed(path, failure):
                continue  # Go's parser accepts more than ours, so this may not be the cause.
            if path in scanned and not error.remedy:
                error.remedy = "if it is no manifest, list it in .sourceignore"
            elif path in scanned:
                error.remedy += ", or list the file in .sourceignore"
            yield error


def _is_called_malformed(path: str, failure: KustomizeFailedError) -> bool:
    name = re.escape(path.rpartition("/")[2])
    return bool(re.search(rf"MalformedYAMLError: .* in File: (.*/)?{name}", failure.said))


def _bad_env_files(failure: KustomizeFailedError, tree: KustomizeTree) -> Iterator[InlayError]:
    """Find the line of an env file that is not UTF-8. kustomize does not give its number."""
    steps = tree.steps_of(kinds.GENERATOR) if "invalid utf8" in failure.said else []
    for path in filter(None, (path for step in steps for path in step.data["envs"])):
        try:
            decode(tree.files.read(path), tree.name(path))
        except InlayError as error:
            yield error


def _secrets(tree: KustomizeTree) -> Iterator[str]:
    for path in tree.top.all_paths:
        yield from secrets_in_yaml(tree.inputs.text(path))
    # The listing includes the Flux Kustomization's patches.
    yield from secrets_in_yaml(to_json(tree.top.listing))
    for step in tree.steps_of(kinds.GENERATOR):
        if step.data["kind"] == "Secret":
            yield from map(tree.inputs.text, filter(None, step.data["files"].values()))
            for path in filter(None, step.data["envs"]):
                yield from values_in_env(tree.inputs.text(path))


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


def _from_message(failure: KustomizeFailedError, tree: KustomizeTree) -> InlayError:
    cause = cause_in(failure.said, failure.folder, _secrets(tree))
    node = next((one for one in tree.top.nodes if one.directory == cause.directory), tree.top)
    if "external plugins disabled" in cause.quoted:
        reason = f"a remote base lists the function {cause.quoted.split()[-1]}"
        return InlayError(reason, tree.name(node.file), remedy="pass --allow-exec if you trust it")
    if cause.step == RESOURCE and (copies := _copies(cause, node, tree))[1:]:
        return InlayError(f"{cause.reason}: also at {copies[0]}", copies[-1], remedy=cause.remedy)
    if re.match("unknown field|cannot unmarshal", cause.quoted):
        kind = UnknownFieldError if node is tree.top else InlayError
        return kind(cause.reason, _line_of_field(cause, node, tree))
    if "kind should be Kustomization" in cause.quoted:
        return InlayError(cause.reason, _start_of(node, tree))
    place = _likeliest(cause, node, tree)
    if place and not place.file and place.path:
        error = FluxFieldError(cause.reason, remedy=cause.remedy)
        error.field = place.path
        return error
    where = tree.file_objects.where(place) if place else ""
    return InlayError(cause.reason, where or _start_of(node, tree), remedy=cause.remedy)


def _start_of(node: KustomizeDir, tree: KustomizeTree) -> Location:
    return Location(tree.name(node.file), 1) if node.file else Location(tree.name(node.directory))


def _copies(cause: Cause, node: KustomizeDir, tree: KustomizeTree) -> list[str]:
    """Return the locations of the objects that have the kind and name in the cause."""
    kind, name = cause.subject or ("", "")
    files = dict.fromkeys(file for below in node.nodes for file in below.resources)
    found = [one for file in files for one in tree.file_objects.of(file, kind) if one.name == name]
    namespaces = [one.namespace for one in found]
    twins = [one for one in found if namespaces.count(one.namespace) > 1]
    return [one.position.location for one in twins or found if one.position]


def _line_of_field(cause: Cause, node: KustomizeDir, tree: KustomizeTree) -> Location:
    named = re.search(r'unknown field "(\w+)"|struct field [\w.]*?(\w+) of', cause.quoted)
    text = tree.inputs.text(node.file) if node.file else ""
    if named and (found := re.search(rf"\b{named[1] or named[2]}\b\W*:", text)):
        line = text.count("\n", 0, found.start()) + 1
        return Location(tree.name(node.file), line)
    return _start_of(node, tree)


def _likeliest(cause: Cause, node: KustomizeDir, tree: KustomizeTree) -> FieldRef | None:
    """Return the field of the kustomization that has most of the names that the cause gives."""
    steps = [s for s in node.steps or tree.top.all_steps if cause.step in ("", s.kind)]
    texts = [(step.place, f"{step.file} {step.text or to_json(step.data)}") for step in steps]
    if cause.step in ("", RESOURCE):
        entries = enumerate(listed(node.listing, "resources"))
        texts += [(FieldRef(node.file, ("resources", i)), str(entry)) for i, entry in entries]
    names = _words(" ".join(cause.subject) if cause.subject and steps else cause.quoted)

    def likeness(candidate: tuple[FieldRef, str]) -> tuple[int, int]:
        words = _words(candidate[1])
        return sum(map(len, names & words)), -len(words)

    best = max(texts, key=likeness, default=None)
    return best[0] if best and (likeness(best)[0] or len(texts) == 1) else None


def _words(text: str) -> set[str]:
    """Split a text into names, JSON pointers and the names of files."""
    return {word.strip(".:") for word in re.findall(r"/[\w/~.-]+|[\w-]+", text)}
