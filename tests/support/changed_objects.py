"""Which objects differ between two full `flux build`s. It shares no code with helm-inlay."""

import json
import re

_HASH = r"-[2456789bcdfghkmt]{10}\b"
_OWNER = ("kustomize.toolkit.fluxcd.io/name", "kustomize.toolkit.fluxcd.io/namespace")


def by_flux(before, after):
    """Compare two lists of objects, less hash suffixes and what counts as values or the chart."""
    old, new = _comparable(before), _comparable(after)
    old_carriers, new_carriers = _carriers(before), _carriers(after)
    found = {}
    for key in {*old, *new}:
        sides = [(old.get(key), old_carriers), (new.get(key), new_carriers)]
        has_new_marks = key in old and key in new and old[key]["metadata"] != new[key]["metadata"]
        if all(key in carriers for item, carriers in sides if item) and not has_new_marks:
            continue
        if json.dumps(old.get(key), sort_keys=True) != json.dumps(new.get(key), sort_keys=True):
            found[key] = "added" if key not in old else "removed" if key not in new else "changed"
    return found


def by_diff(answer, cluster):
    return {
        (one["kind"], one["namespace"] or "", one["name"]): one["change"]
        for one in answer["objects"]
        if one["cluster"] == cluster
    }


def _comparable(objects):
    found = {}
    for item in json.loads(re.sub(_HASH, "", json.dumps(list(objects), default=str))):
        metadata = item["metadata"]
        labels = metadata.get("labels") or {}
        metadata["labels"] = {key: labels[key] for key in labels if key not in _OWNER}
        if item["kind"] == "HelmRelease":
            for field in ("values", "valuesFrom"):
                item["spec"].pop(field, None)
            for field in ("chart", "version", "valuesFiles"):
                item["spec"].get("chart", {}).get("spec", {}).pop(field, None)
        found[item["kind"], metadata.get("namespace", ""), metadata["name"]] = item
    return found


def _carriers(objects):
    return {
        ("ConfigMap", item["metadata"].get("namespace", ""), re.sub(_HASH, "", ref["name"]))
        for item in objects
        if item["kind"] == "HelmRelease"
        for ref in item["spec"].get("valuesFrom") or ()
        if ref["kind"] == "ConfigMap"
    }
