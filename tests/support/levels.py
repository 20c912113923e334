"""Write one level of a tree of kustomizations, and build it either way."""

import json

from support.harness import FUNCTION, helm_values, kustomize, release, run, write

GENERATED = {"configMapGenerator": [{"name": "v", "literals": ["values.yaml={a: base, b: base}"]}]}
WAYS = {"kustomize": kustomize, "build": lambda folder: run("helm-inlay", "build", folder)}


def level(folder, resources, spec=None, files=None, function=FUNCTION, **fields):
    """Its resources are directories or objects. With a spec, it lists the function."""
    objects = [item for item in resources if isinstance(item, dict)]
    directories = [item for item in resources if isinstance(item, str)]
    listing = {"resources": directories + ["objects.yaml"] * bool(objects), **fields}
    if spec is not None:
        listing["transformers"] = ["inlay.yaml"]
    own = {"objects.yaml": objects, "inlay.yaml": helm_values("values", function, **spec or {})}
    return write(folder, {"kustomization.yaml": listing, **own, **(files or {})})


def patch(**spec):
    return [{"target": {"kind": "HelmRelease"}, "patch": json.dumps({**release(), "spec": spec})}]


def json_patch(op, path, *value, kind="HelmRelease"):
    operation = {"op": op, "path": path, **dict(zip(["value"], value, strict=False))}
    return [{"target": {"kind": kind}, "patch": json.dumps([operation])}]


def layer(**values):
    return {"layers": [{"values": values}]}
