"""`helm-inlay follow --once` fills each ConfigMap one time, and watches nothing."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from helm_inlay.engine.followed import SELECTOR, FollowedObject
from helm_inlay.follow.access import Grant
from helm_inlay.follow.client import ApiError, Client
from helm_inlay.follow.evaluation import Evaluator
from helm_inlay.follow.events import report
from helm_inlay.follow.fair_queue import Key
from helm_inlay.follow.filling import Filling
from helm_inlay.follow.kinds import FollowedKind, discover
from helm_inlay.follow.log import as_failure, log_failure
from helm_inlay.follow.watch import Collection, config_maps_in, pages
from helm_inlay.model import limits
from helm_inlay.model.once import Once

_THREADS = 8


def fill_once(client: Client, namespaces: list[str], grants: list[Grant]) -> bool:
    """Return whether every ConfigMap is now up to date. The namespace "" stands for all."""
    evaluator, kinds = Evaluator(limits.EXPRESSION_SECONDS), Once()

    def locate(key: Key, target: FollowedObject) -> Collection:
        wanted = FollowedKind.of(key[0], target)
        return kinds.answer(wanted, partial(discover, client, grants, wanted))

    def fill(key: Key, uid: str) -> bool:
        try:
            Filling(client, key, locate, evaluator).run()
        except Exception as error:
            report(client, key, uid, as_failure(error))
            return False
        return True

    threads, fillings, is_listed = ThreadPoolExecutor(_THREADS), [], True
    for namespace in namespaces:
        try:
            for page in pages(client, config_maps_in(namespace), SELECTOR):
                for one in (item["metadata"] for item in page["items"] or ()):
                    fillings.append(
                        threads.submit(fill, (one["namespace"], one["name"]), one["uid"])
                    )
        except ApiError as error:
            log_failure(namespace or "all namespaces", error)
            is_listed = False
    return all([filling.result() for filling in fillings]) and is_listed  # noqa: C419
