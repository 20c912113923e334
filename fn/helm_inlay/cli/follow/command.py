"""This checks the arguments of `helm-inlay follow`, and sets up a process that runs for months."""

from __future__ import annotations

import gc
import os
import time
from argparse import Namespace

from helm_inlay import __version__
from helm_inlay.follow.access import Grant
from helm_inlay.follow.client import Client
from helm_inlay.follow.follower import Follower
from helm_inlay.follow.log import log
from helm_inlay.follow.watch import config_maps_in
from helm_inlay.model.caches import Caches
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.http import network
from helm_inlay.sources.kube import kubeconfig
from helm_inlay.sources.read_target import VARIABLE

_ONLY_FOR_MANIFESTS = ("image", "resource", "var", "context", "source", "allow_exec", "allow_reads")


def run(arguments: Namespace) -> int:
    grants = [Grant.parse(text) for text in arguments.allow]
    for namespace in arguments.namespace:
        try:
            is_valid = bool(namespace and config_maps_in(namespace).path)
        except InlayError:
            is_valid = False
        if not is_valid:
            raise InlayError(f"--namespace {namespace!r} is not a namespace")
    if arguments.health and (arguments.once or arguments.manifests is not None):
        raise InlayError("--health goes with neither --once nor --manifests")
    if arguments.manifests is not None:
        from helm_inlay.cli.follow.manifests import print_manifests

        return print_manifests(arguments, grants)
    for name in _ONLY_FOR_MANIFESTS:
        if getattr(arguments, name):
            remedy = f"name the context in {VARIABLE}" if name == "context" else ""
            raise InlayError(f"--{name.replace('_', '-')} needs --manifests", remedy=remedy)
    network.timeout()  # A bad setting must fail now, and not in every request.
    client, namespaces = Client(_context()), sorted(set(arguments.namespace)) or [""]
    gc.freeze()
    gc.enable()  # Exceptions and connections do have cycles.
    if arguments.once:
        from helm_inlay.follow.once import fill_once

        return 0 if fill_once(client, namespaces, grants) else 1
    return _follow(Follower(client, namespaces, grants), arguments.health)


def _context() -> str:
    caches = Caches()
    contexts = kubeconfig.entries("context", caches)
    if not os.environ.get(VARIABLE):
        if len(contexts) > 1:
            raise InlayError(
                f"there are several contexts ({', '.join(sorted(contexts))})",
                remedy=f"name one in {VARIABLE}",
            )
        if not contexts and "KUBERNETES_SERVICE_HOST" not in os.environ:
            raise InlayError(
                "there is no kubeconfig context, and this is not a pod", remedy="set KUBECONFIG"
            )
    return kubeconfig.choose_context("", set(), caches)


def _follow(follower: Follower, health: str | None) -> int:
    try:
        if health:
            from helm_inlay.follow.health import serve_health

            serve_health(health, {"/healthz": follower.is_alive, "/readyz": follower.is_ready})
        log(f"helm-inlay {__version__}", "following")
        follower.start()
        while True:
            time.sleep(1)  # A signal that another thread receives is handled only when we wake.
    except KeyboardInterrupt:  # SIGTERM and SIGHUP raise it too.
        log(f"helm-inlay {__version__}", "stopped")
        return 0
    finally:
        follower.stop()
