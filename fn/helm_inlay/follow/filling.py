"""Filling a ConfigMap means to read it, read its object, and patch its data if that differs.

The order of those steps makes several followers safe. The object is read after the ConfigMap, and
from the server, so it is at least as new as whatever made the ConfigMap's data. The patch names the
ConfigMap's resourceVersion, so it fails if anyone has written since. A merge patch creates nothing,
so a ConfigMap that Flux has pruned stays away.
"""

from __future__ import annotations

from collections.abc import Callable

from helm_inlay.engine import followed
from helm_inlay.engine.followed import FollowedObject
from helm_inlay.follow.client import ApiError, Client
from helm_inlay.follow.evaluation import Evaluator
from helm_inlay.follow.fair_queue import Key
from helm_inlay.follow.log import log
from helm_inlay.follow.watch import Collection, config_maps_in
from helm_inlay.model.data import Map
from helm_inlay.model.errors import AbsentError, InlayError
from helm_inlay.sources.kube.paths import object_path

_CONFLICT = 409
_ATTEMPTS = 5


class Filling:
    """A filling is one turn of one ConfigMap. Its attributes say how far it came.

    `locate` gives the collection of the followed object, or raises why it may not be read.
    """

    def __init__(
        self,
        client: Client,
        key: Key,
        locate: Callable[[Key, FollowedObject], Collection],
        evaluator: Evaluator,
    ) -> None:
        self._client, self._key, self._locate, self._evaluator = client, key, locate, evaluator
        self._config_maps = config_maps_in(key[0])
        self._path = object_path(self._config_maps.path, "ConfigMap", key[1])
        self.version = ""  # This is the ConfigMap's resourceVersion, after our write if any.
        self.has_target = False
        self.is_evaluating = False
        self.seconds: float | None = None  # The evaluation took this much processor time.

    def run(self) -> None:
        """Raise why the ConfigMap keeps the data that it has, unless that is up to date."""
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                return self._fill()
            except ApiError as error:
                if error.missing == self._key[1]:  # The ConfigMap has been pruned.
                    return None
                if error.status != _CONFLICT or not attempts_left:
                    raise
        return None

    def _fill(self) -> None:
        config_map = self._client.request("GET", self._path, self._config_maps.permission("get"))
        self.version = config_map["metadata"]["resourceVersion"]
        if not followed.is_followed(config_map):
            return
        try:
            wanted = followed.read(config_map)
        except InlayError as error:  # It quotes only the ConfigMap itself.
            raise error.required() from None
        self.has_target = True
        old = config_map.get("data") or {}
        try:
            live = self._read(wanted.object_)
        except AbsentError:
            # A kind is also missing while a server starts, or if only this version of it is gone.
            # That does not prove that the object is gone, so a value is never dropped for it.
            if not wanted.optional or old not in ({}, wanted.data_for(None)):
                raise
            live = None
        annotation = config_map["metadata"]["annotations"][followed.ANNOTATION]
        self.is_evaluating = True
        new, self.seconds = self._evaluator.data_for(annotation, live)
        self.is_evaluating = False
        if isinstance(new, InlayError):
            raise new
        if new != old:
            self._write(dict.fromkeys(old) | new)
            log("/".join(self._key), f"updated from {wanted.object_}")

    def _read(self, target: FollowedObject) -> Map | None:
        collection = self._locate(self._key, target)
        path = object_path(collection.path, target.kind, target.name)
        try:
            return self._client.request("GET", path, collection.permission("get"))
        except ApiError as error:
            if error.missing != target.name:
                error.missing = ""
                raise
            return None

    def _write(self, data: Map) -> None:
        patch = {"metadata": {"resourceVersion": self.version}, "data": data}
        path, permission = (
            f"{self._path}?fieldManager=helm-inlay",
            self._config_maps.permission("patch"),
        )
        written = self._client.request("PATCH", path, permission, patch)
        self.version = written["metadata"]["resourceVersion"]
