"""This module finds the cause in kustomize's error, and puts common causes into plain words.

kustomize gives one sentence that wraps the cause in the path of every level above it.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from helm_inlay.engine.hosting.redaction import redacted
from helm_inlay.kustomize.model import steps as kinds

_LEVEL = r"(?:recursed \w+ (?:of|from)|couldn't make target for) path '([^']*)': "
_WRAPPERS = (
    r"^(?:Error: |error: |accumulating (?:resources|components): |accumulateDirectory: \"?"
    r"|accumulation err='|merging from generator [^}]*\}+: |invalid Kustomization: |json: "
    r"|trouble configuring builtin \w+ with config: `(?s:.*)`: )+"
)
_LONGEST = 200
# kustomize has two ways to print an object's identity.
_ID = r"(?P<kind>\w+)\.\S+?/(?P<name>\S+)\.(?P<namespace>\[noNs\]|[^\s.:;]+)"
_GO_ID = r'Kind:"(?P<kind>\w+)".*?Name:"(?P<name>[^"]*)", Namespace:"(?P<namespace>[^"]*)"\}'
RESOURCE = "resource"


class Cause(NamedTuple):
    """A cause says why a build failed.

    `step` is the kind of step that failed, and `subject` is the kind and name of the object.
    """

    reason: str
    remedy: str = ""
    step: str = ""
    subject: tuple[str, str] | None = None
    quoted: str = ""  # These are kustomize's own words. They may hold a secret, so never show them.
    directory: str = ""  # This is the innermost kustomization that the message names.


_KNOWN = {
    rf"already registered id: {_ID}": Cause("{} is in the build twice", "remove one", RESOURCE),
    rf"failed to find unique target for patch {_ID}": Cause(
        "the patch of {} matches no object", "check its name and namespace", kinds.PATCH
    ),
    rf"no resource matches strategic merge patch .{_ID}.:": Cause(
        "the patch of {} matches no object", "check its name and namespace", kinds.PATCH
    ),
    r"unable to parse SM or JSON patch": Cause(
        "this is neither a strategic merge patch nor a list of JSON operations",
        "give it a kind and a name, or make it a list",
        kinds.PATCH,
    ),
    rf"{_GO_ID} does not exist; cannot merge": Cause(
        "there is no {} to merge with or replace",
        "check its name and namespace, or remove `behavior`",
        kinds.GENERATOR,
    ),
    rf"{_GO_ID} exists; can not use behavior": Cause(
        "{} exists already", "set `behavior` to merge or replace", kinds.GENERATOR
    ),
    r"invalid literal source": Cause(
        "a literal of this generator has no key", "write it as key=value", kinds.GENERATOR
    ),
    rf"nothing selected by {_ID}": Cause(
        "the replacement's source {} matches no object", "check its name", kinds.REPLACEMENT
    ),
}


def cause_in(said: str, folder: str, secrets: Iterable[str]) -> Cause:
    """Find the cause in the message of a build in `folder`. Its reason quotes no secret."""
    said = "\n".join(line for line in said.splitlines() if not line.startswith("# Warning"))
    *levels, quoted = re.split(_LEVEL, said.replace(f"{folder}/", "").replace(folder, ".").strip())
    quoted = re.sub(_WRAPPERS, "", quoted).partition("': must build at directory")[0]
    quoted = quoted.replace('\\"', '"')
    known = next(filter(None, (_known(*one, quoted) for one in _KNOWN.items())), None)
    return (known or _other(redacted(quoted, secrets)))._replace(
        quoted=quoted, directory="".join(levels[-1:])
    )


def _known(pattern: str, cause: Cause, quoted: str) -> Cause | None:
    found = re.search(pattern, quoted)
    if not found or not found.groups():
        return cause if found else None
    namespace = found["namespace"].removeprefix("[noNs]")
    label = f"{found['kind']} {namespace}{namespace and '/'}{found['name']}"
    return cause._replace(reason=cause.reason.format(label), subject=(found["kind"], found["name"]))


def _other(said: str) -> Cause:
    text = " ".join(said.split())
    text = text.rstrip('"' if text.count('"') % 2 else "")
    step = kinds.PATCH if re.search(r"patch|operation|error in \w+ for path", text) else ""
    shown = text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."
    return Cause(f"{shown} (kustomize failed)", step=step)
