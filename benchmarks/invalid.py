"""Measure the finding `invalid` against a real API server, on a folder of charts.

python benchmarks/invalid.py CHARTS [--seeds 4] [--random 1]

Each chart gets sound values at keys that many charts have, such as `resources`. A seed then spoils
one of them. `helm template` and `kubectl apply --server-side --dry-run=server` say whether it is
refused, and `helm-inlay check` must report it at the seeded line. It needs the tests' programs.
"""

import argparse
import copy
import json
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import yaml

from helm_inlay.model.data import get, merge, nest, show_path
from helm_inlay.yamlio.dump import dump
from helm_inlay.yamlio.load import ValuesReader
from helm_inlay.yamlio.positions import documents

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.servers import api_server

TERM = {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a"]}]}
NODES = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}
ENV = [{"name": "SEED", "valueFrom": {"secretKeyRef": {"name": "seed", "key": "a"}}}]
VOLUMES = [{"name": "seed", "hostPath": {"path": "/seed"}}]
SOUND = {
    "resources": {"limits": {"memory": "512Mi"}, "requests": {"cpu": "50m", "memory": "64Mi"}},
    "tolerations": [{"key": "a", "effect": "NoExecute", "value": "b", "tolerationSeconds": 30}],
    "affinity": {"nodeAffinity": NODES},
    "nodeSelector": {"disk": "ssd"},
    "podAnnotations": {"example.com/seed": "a"},
    "podSecurityContext": {"fsGroup": 2000, "seccompProfile": {"type": "RuntimeDefault"}},
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
    ],
    "hostAliases": [{"ip": "10.0.0.1", "hostnames": ["a"]}],
    **dict.fromkeys(("env", "extraEnv", "extraEnvs", "extraEnvVars"), ENV),
    **dict.fromkeys(("volumes", "extraVolumes"), VOLUMES),
}
# This is what some public charts need before they render a workload at all.
CONTAINER = {"image": {"repository": "a", "tag": "a"}, "resources": {}}
NEEDED = {"app-template": {"controllers": {"main": {"containers": {"main": CONTAINER}}}}}
MISTAKES = ("unknown field", "wrong type", "missing field", "bad quantity")
# These are the fields of SOUND that Kubernetes' reference marks as required, tolerations aside.
# The API server's code may ask for others too, as when `tolerationSeconds` needs an `effect`.
REQUIRED = "ip key maxSkew name nodeSelectorTerms operator path topologyKey type whenUnsatisfiable"
OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}


def nodes(data, path=()):
    steps = data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()
    for step in steps:
        yield (*path, step), data[step]
        yield from nodes(data[step], (*path, step))


def places(chart, chance):
    """List the keys of the chart's values for which we have a sound value, the shallowest first."""
    defaults = next(ValuesReader((chart / "values.yaml").read_text(), "").documents(), None) or {}
    defaults = merge(defaults.get("_internal_defaults_do_not_set", defaults), needed(chart))
    found = [
        path
        for path, value in nodes(defaults)
        if path[-1] in SOUND and all(isinstance(step, str) for step in path)
        if value is None or type(value) is type(SOUND[path[-1]])
    ]
    return sorted(chance.sample(found, len(found)), key=len)


def needed(chart):
    return NEEDED.get(chart.name, {})


def spoil(sound, mistake, chance):
    """Return the value with one mistake, and the path of the line that has it, or None."""
    value = copy.deepcopy(sound)
    inner = list(nodes(value))
    required = [] if sound is SOUND["tolerations"] else REQUIRED.split()
    fitting = {
        "unknown field": [p for p, _ in inner if isinstance(p[-1], str)],
        "wrong type": [p for p, _ in inner],
        "missing field": [p for p, _ in inner if p[-1] in required],
        "bad quantity": [p for p, _ in inner if p[-1] in ("cpu", "memory")],
    }[mistake]
    if not fitting:
        return None
    path = chance.choice(fitting)
    parent, key = get(value, path[:-1]), path[-1]
    if mistake == "unknown field":
        misspelt = key[:-2] + key[-1] + "x"
        parent[misspelt] = parent.pop(key)
        return value, (*path[:-1], misspelt)
    if mistake == "missing field":
        del parent[key]
        return value, path[:-1]
    others = {str: [8080, True], int: [str(parent[key])], list: ["a", {"a": "b"}], dict: [["a"]]}
    is_quantity = mistake == "bad quantity"
    parent[key] = chance.choice(
        ["512MB", "1gi", "2 Gi"] if is_quantity else others[type(parent[key])]
    )
    return value, path


def template(chart, values):
    command = ["helm", "template", "r", chart, "--namespace=apps", "--skip-tests", "--values=-"]
    done = subprocess.run(command, input=dump(values), text=True, capture_output=True)
    return None if done.returncode else done.stdout.split("\n---\n")


def refusals(server, texts):
    """Return what the API server says against these objects. It lacks the charts' CRDs."""
    objects = [each for text in texts for each in yaml.load_all(text, yaml.CBaseLoader)]
    if not any(objects):
        return []
    command = ["kubectl", f"--kubeconfig={server.env['KUBECONFIG']}", "apply", "--server-side"]
    command += [
        f"--cache-dir={server.folder}/cache",
        "--dry-run=server",
        "--force-conflicts",
        "-f-",
    ]
    said = subprocess.run(command, input="\n---\n".join(texts), text=True, capture_output=True)
    passed_over = ("Warning:", "no matches for kind", "ensure CRDs", "not found")
    return [line for line in said.stderr.splitlines() if not any(w in line for w in passed_over)]


def cases(server, chart, count, chance):
    """Yield the chart's sound values and its seeds, each with the API server's answer."""
    values, keys = needed(chart), []
    if (sound := template(chart, values)) is None:
        print(f"{chart.name} does not render")
        return
    for path in places(chart, chance)[:24]:
        if len(keys) < 6 or (path[-1] == "resources" and len(keys) < 8):
            more = merge(values, nest(path, SOUND[path[-1]]))
            if (texts := template(chart, more)) and texts != sound:
                values, keys, sound = more, [*keys, path], texts
    before = refusals(server, [text for text in sound if "kind: CustomResourceDef" not in text])
    yield "sound", values, (), before
    for mistake in (MISTAKES * count)[:count] if not before else ():
        for path in chance.sample(keys, len(keys)):
            if not (spoilt := spoil(SOUND[path[-1]], mistake, chance)):
                continue
            seeded = copy.deepcopy(values)
            get(seeded, path[:-1])[path[-1]] = spoilt[0]
            # A seed that the chart itself refuses never reaches the API server.
            if (texts := template(chart, seeded)) is not None:
                said = refusals(server, [text for text in texts if text not in sound])
                yield mistake, seeded, (*path, *spoilt[1]), said
                if said:
                    break


def findings(chart, all_values, folder):
    """Check a release for each set of values. Return their files, and what `check` finds."""
    shutil.copytree(chart, folder / "chart", ignore=shutil.ignore_patterns(".gitignore"))
    (folder / "apps").mkdir()
    subprocess.run(["git", "init", "-q", folder], check=True)
    files = [f"apps/{number}.yaml" for number in range(len(all_values))]
    for number, values in enumerate(all_values):
        spec = {"interval": "1h", "releaseName": "r", "values": values}
        spec["chart"] = {"spec": {"chart": "chart", "sourceRef": OWN}}
        head = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease"}
        metadata = {"name": f"r{number}", "namespace": "apps"}
        (folder / files[number]).write_text(dump({**head, "metadata": metadata, "spec": spec}))
    command = ["helm-inlay", "check", "apps", "--offline", "-o", "json"]
    done = subprocess.run(command, cwd=folder, text=True, capture_output=True)
    if done.returncode > 1:
        print(f"{chart.name}: {done.stderr}")
    found = json.loads(done.stdout)["findings"] if done.stdout else []
    return files, [each for each in found if each["kind"] == "invalid"]


def measure(server, chart, count, chance, tally):
    seeds = list(cases(server, chart, count, chance))
    with tempfile.TemporaryDirectory() as name:
        files, found = findings(chart, [values for _, values, _, _ in seeds], Path(name))
        for file, (mistake, _, path, said) in zip(files, seeds, strict=True):
            root = documents(Path(name, file).read_text(), file)[0]
            here = [each for each in found if each["source"].startswith(f"{file}:")]
            if not said:
                outcome = "FALSE" if here else "taken, and not reported"
            elif mistake == "sound":
                outcome = "refused before any seed"
            else:
                line = root.nearest(("spec", "values", *path))
                is_found = any(each["source"] == line for each in here)
                outcome = "found" if is_found else "ELSEWHERE" if here else "MISSED"
            tally[mistake, outcome] += 1
            if outcome not in ("found", "taken, and not reported"):
                ours = [(each["path"], each["message"]) for each in here]
                print(outcome, chart.name, mistake, show_path(path), said[:1], ours, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("charts", type=Path)
    parser.add_argument("--seeds", type=int, default=4, help="refused seeds for each chart")
    parser.add_argument("--random", type=int, default=1)
    arguments, tally = parser.parse_args(), Counter()
    with tempfile.TemporaryDirectory() as folder, api_server(folder) as server:
        for file in sorted(arguments.charts.glob("*/Chart.yaml")):
            chance = random.Random(f"{arguments.random} {file.parent.name}")
            measure(server, file.parent, arguments.seeds, chance, tally)
    for (mistake, outcome), count in sorted(tally.items()):
        print(f"{mistake}: {outcome}: {count}")


if __name__ == "__main__":
    main()
