"""Every read of a source passes the gate, which applies the rules for secrets and the lock."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from helm_inlay.engine.reading.catalog import Catalog
from helm_inlay.model.data import Data, strings, to_json
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.model.spec import DATA_KINDS
from helm_inlay.sources.lock import ReadKey
from helm_inlay.sources.source import LiveObject, Source, SourceFile, has_ciphertext, is_all_sops

CHOICES = (
    "set `secret: emit` on the layer to pass the result on in a generated Secret, or "
    "`secret: reveal` if it is not sensitive"
)


class SecretGate:
    """A gate watches the reads of one layer. `choice` is the layer's `secret` field."""

    def __init__(self, catalog: Catalog, choice: str | None = None) -> None:
        self.catalog = catalog
        self.choice = choice
        self.outside = ""  # This names a source that the layer has read, and that is not in Git.
        # This names a file that the layer has read, and that Git does not hold as plain text.
        self.private = ""
        self.locked = ""  # This names the lock, and its cluster, if that has served a read.
        self.secrets: list[str] = []  # The layer has read these secret sources.

    def read(
        self,
        sources: Sequence[Source],
        select: str,
        compute: Callable[[], Data],
        *,
        exposed: Sequence[Source] | None = None,
        given: Callable[[], Data] = dict,
        for_name: bool = False,
    ) -> Data:
        """Return the result of `compute`, from the lock if that has it.

        `compute` reads `sources` and the local data that `given` returns. `select` names the read
        in the lock. `exposed` are the sources of which more than the name is read, by default all.
        `for_name` says that the result becomes a name or a path, which cannot go into a Secret.
        """
        exposed = sources if exposed is None else exposed
        remote = [source for source in sources if source.remote]

        reads = self.catalog.host.options.reads

        def admitted() -> Data:
            for source in sources:
                if source.remote:
                    is_secret = (
                        source in exposed
                        and isinstance(source, LiveObject)
                        and source.holds_secret()
                    )
                    reads.check_remote(
                        (source.context, source.remote, select), source.label, is_secret=is_secret
                    )
                elif source.path:
                    reads.check_file(source.path)
            for source in exposed:
                if self.choice == "emit" and source.remote:
                    self.outside = source.label
                if self.choice != "reveal" and isinstance(source, SourceFile) and source.path:
                    why = reads.why_private(source.path)
                    if why and not is_all_sops(source.read_text()):
                        self.private = f"{source.label} ({why})"
            for source in exposed:
                if source.holds_secret():
                    self.admit(source.label, for_name=for_name)
                    # Only after fetching a Flux source's file do we know that it is secret.
                    if source.remote:
                        reads.check_remote((), source.label, is_secret=True)
            return compute()

        if not remote or not (lock := self.catalog.lock).is_active:
            return admitted()
        context, address = max(s.context for s in remote), ", ".join(s.remote for s in remote)
        beside_secret = any(s.holds_secret() for s in exposed if not s.remote)
        if beside_secret or (self.choice == "emit" and exposed and not for_name):
            return lock.read_unlocked(address, admitted)
        for source in exposed if lock.is_recording and self.choice != "reveal" else ():
            if source.path and (why := reads.why_private(source.path)):
                raise InlayError(
                    f"the lock would hold a result made from {source.label}, but {why}",
                    remedy="read it in a layer of its own, or set `secret: reveal` if it is not "
                    "sensitive",
                    public=True,
                )
        key = ReadKey(context, address, select, _digest(given()))
        if lock.is_replaying:
            target = self.catalog.locked_key(key).target
            self.locked = max(self.locked, "the lock" + (target and f" of {target}"))
        return self.catalog.read(key, admitted)

    def admit(self, label: str, *, for_name: bool = False) -> None:
        """Let a secret through, if the layer has chosen what becomes of it."""
        if for_name and self.choice != "reveal":
            raise InlayError(
                f"{label} is secret, and a name, a path or a release cannot be: use it in a "
                f"layer's content and {CHOICES}",
                public=True,
            )
        if not self.choice:
            raise InlayError(
                f"{label} is secret, and this use would expose it", remedy=f"{CHOICES}", public=True
            )
        self.secrets.append(label)

    def refuse_seed(self, source: Source) -> None:
        """Refuse a ConfigMap or Secret whose content in Git only seeds the cluster's copy."""
        item = source.item
        if item and item.kind in DATA_KINDS and item.is_cluster_owned and not item.is_local_config:
            raise InlayError(
                f"Flux does not keep {item.label} equal to Git, so its content is not known",
                remedy="read it with `live: true`, or name it in valuesFrom",
                public=True,
            )

    def refuse_ciphertext(self, value: Data, label: str) -> None:
        if any(map(has_ciphertext, strings(value))):
            raise InlayError(
                "this is SOPS ciphertext, which only Flux can decrypt",
                label,
                remedy="put the whole file in a Secret (secretGenerator, or `secret: emit` on "
                "a plain file layer)",
                public=True,
            )

    def censor(self, error: InlayError) -> InlayError:
        """Return the error without any text that may quote a secret."""
        if not self.secrets or error.public:
            return error
        problem = (
            "the content is not valid here "
            f"(details are withheld: the layer reads {self.secrets[0]})"
        )
        censored = AbsentError(problem) if isinstance(error, AbsentError) else InlayError(problem)
        return censored.at(where=error.where)


def _digest(data: Data) -> str:
    if not data:
        return ""
    import hashlib
    import json

    return hashlib.sha256(
        json.dumps(json.loads(to_json(data)), sort_keys=True).encode()
    ).hexdigest()[:16]
