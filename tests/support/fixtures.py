"""Objects that several test modules put into the cluster."""

from support.harness import manifest

NETWORK = {"apiVersion": "network.example.com/v1", "kind": "NetworkProvider"}


def network(name, namespace="apps", labels=None, **status):
    return manifest(*NETWORK.values(), name, namespace, labels=labels, status=status)


def live(name, path="/status/networkID", target="id", **fields):
    return {
        "object": {**NETWORK, "name": name, "live": True},
        "sourcePath": path,
        "targetPath": target,
        **fields,
    }
