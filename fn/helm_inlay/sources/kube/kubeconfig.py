"""This module reads kubeconfig files, and chooses the context that a live read goes to.

The kubeconfig's current context is never used, because it is too easily the wrong cluster.
"""

from __future__ import annotations

import binascii
import os
from functools import partial

from helm_inlay.files.confined import read_text
from helm_inlay.model.caches import Caches
from helm_inlay.model.data import Data, Map, describe
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.read_target import VARIABLE
from helm_inlay.yamlio.load import ValuesReader

IN_CLUSTER = "in-cluster"


class Section:
    """A section is one map in a kubeconfig, such as a user.

    Its errors name fields but never their values, which may be secret.
    """

    def __init__(self, fields: Data, label: str, file: str) -> None:
        self.label, self.file = label, file
        if not isinstance(fields, dict | None):
            raise self.error(f"it is {describe(fields)}, not a map")
        self.fields: Map = fields or {}

    def text(self, name: str) -> str:
        return str(self._typed(name, ""))

    def flag(self, name: str) -> bool:
        return bool(self._typed(name, False))

    def texts(self, name: str) -> list[str]:
        listed: list[Data] = self._typed(name, [])
        if not all(isinstance(item, str) for item in listed):
            raise self.error(f"`{name}` must be a list of strings", "quote them")
        return listed

    def path(self, name: str) -> str:
        """Return a field as a path. A relative one starts at the kubeconfig file that has it."""
        path = self.text(name)
        return path and os.path.join(os.path.dirname(os.path.abspath(self.file)), path)

    def content(self, name: str) -> bytes:
        """Return the content of the file that `name` gives, or else decode `name-data`."""
        path, data = self.path(name), self.text(f"{name}-data")
        if path and data:
            raise self.error(f"it has both `{name}` and `{name}-data`", "remove one")
        try:
            if not path:
                return binascii.a2b_base64("".join(data.splitlines()), strict_mode=True)
            with open(path, "rb") as file:
                return file.read()
        except OSError as error:
            raise self.error(
                f"cannot read its `{name}`: {error.strerror}", "fix the path"
            ) from None
        except ValueError:
            raise self.error(f"`{name}-data` is not base64") from None

    def section(self, name: str) -> Section:
        return Section(self._typed(name, {}), self.label, self.file)

    def sections(self, name: str) -> list[Section]:
        return [Section(item, self.label, self.file) for item in self._typed(name, [])]

    def error(self, problem: str, remedy: str = "") -> InlayError:
        return InlayError(
            f"cannot use {self.label}: {problem}", self.file, remedy=remedy, public=True
        )

    def _typed(self, name: str, empty: Data) -> Data:
        value = self.fields.get(name)
        if not isinstance(value, type(empty) | None):
            raise self.error(f"`{name}` must be {describe(empty)}, not {describe(value)}")
        return value or empty


def entries(kind: str, caches: Caches) -> dict[str, Section]:
    """Return each `cluster`, `user` or `context` by name. As in kubectl, the first file wins."""
    listed = os.environ.get("KUBECONFIG") or os.path.expanduser("~/.kube/config")
    found: dict[str, Section] = {}
    for path in listed.split(os.pathsep):
        if path != os.devnull and os.path.exists(path):
            status = os.stat(path)
            key = path, kind, status.st_mtime_ns, status.st_size  # A login may rewrite the file.
            read = partial(_entries_of, path, kind)
            found = caches.table("kubeconfig entries").answer(key, read) | found
    return found


def _entries_of(path: str, kind: str) -> dict[str, Section]:
    # kubectl gives a YAML scalar the same type as Helm does.
    document = next(ValuesReader(read_text(path, path), path).documents(), None)
    found: dict[str, Section] = {}
    for entry in Section(document, "the kubeconfig", path).sections(f"{kind}s"):
        if (name := entry.text("name")) in found:
            raise entry.error(f"it has the {kind} {name!r} twice", "remove one")
        found[name] = Section(entry.fields.get(kind), f"the {kind} {name!r}", path)
    return found


def choose_context(named: str, locked: set[str], caches: Caches) -> str:
    """`named` is the spec's context, and `locked` are those that the lock has reads for."""
    from_environment = os.environ.get(VARIABLE, "")
    if named and from_environment and named != from_environment:
        raise InlayError(
            f"spec.context is {named!r} but {VARIABLE} is {from_environment!r}",
            remedy="unset one",
            public=True,
        )
    if named or from_environment:
        return named or from_environment
    contexts = set(entries("context", caches))
    known = contexts or locked
    if len(known) == 1:
        return next(iter(known))
    if not contexts and "KUBERNETES_SERVICE_HOST" in os.environ:
        return IN_CLUSTER
    if known:
        problem = (
            f"there are several contexts ({', '.join(sorted(known))}); "
            f"name one in spec.context or {VARIABLE}"
        )
    else:
        problem = (
            "a live read needs a cluster, but there is no kubeconfig context and this is not a "
            "pod; set KUBECONFIG, or run `helm-inlay lock` where the cluster can be reached"
        )
    raise InlayError(problem, public=True)
