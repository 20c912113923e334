"""All that Flux would apply from one directory of a tree, by the real `flux build`.

No controller runs, so this stands in for three things: `substituteFrom` (from the objects seen so
far; a Secret's key KEY gives "secret-KEY"), plain ArtifactGenerator copies, and the templates of
a ResourceSet that use only `<< inputs.NAME >>`. It shares no code with helm-inlay.
"""

import json
import re
import shutil
import tempfile
from collections import ChainMap
from pathlib import Path

import yaml

from support import artifact, flux, release_values
from support.harness import parse, run, write

BOOTSTRAP = "flux-system/flux-system"
_SPOKE = "(sent to)"  # added to what a Kustomization with a kubeConfig applies
_INPUT = re.compile(r"<<\s*inputs\.([\w.]+)\s*(?:\|\s*(quote|int)\s*)?>>")


class RefusedError(Exception):
    """Flux cannot build the tree."""


def dig(data, *path):
    for step in path:
        data = data.get(step) if isinstance(data, dict) else None
    return data


def key_beside(user, kind, name):
    """That of an object in the same namespace, and on the same cluster."""
    spoke = f" on {user[_SPOKE]}" if _SPOKE in user else ""
    return f"{kind} {user['metadata'].get('namespace') or ''}/{name}{spoke}"


def key_of(item):
    """Another group may have a kind of the same name, such as Talos's ServiceAccount."""
    group = item["apiVersion"].rpartition("/")[0]
    is_usual = "." not in group or "fluxcd" in group
    kind = item["kind"] if is_usual else f"{item['kind']}.{group}"
    return key_beside(item, kind, item["metadata"]["name"])


def is_kustomization(item):
    return item["kind"] == "Kustomization" and item["apiVersion"].startswith("kustomize.toolkit.")


class Deployed:
    """`objects` has each by its key, such as `HelmRelease apps/shop`.

    The tree serves flux-system/flux-system, a FluxInstance's source, and `own_sources`, each
    `NAMESPACE/NAME`. It must not list the function, which Flux cannot run. `outside` are
    ConfigMaps and Secrets that the cluster has from elsewhere. `charts` has the files that each
    release reads from the tree.
    """

    def __init__(self, tree, cluster_dir, own_sources=(), outside=()):
        self._outside = {key_of(item): item for item in outside}
        self._instance_patches, self._earlier = [], {}
        self._tree, self._entry = Path(tree), str(cluster_dir)
        self._own, self._sync = {BOOTSTRAP, *own_sources}, BOOTSTRAP
        self._ignores, self._roots, self._builds = {}, {}, {}
        for item in self._declared():
            self._learn(item)
        with tempfile.TemporaryDirectory() as self._scratch:
            for _ in range(8):  # what a walk learns may change the walk
                known = self._learnt()
                self._walk()
                if known == self._learnt():
                    self.charts = {name: self._chart(r) for name, r in self.releases().items()}
                    return
        raise RefusedError("the sources change with each reconciliation")

    def releases(self):
        return {name: item for name, item in self.objects.items() if item["kind"] == "HelmRelease"}

    def names(self, item):
        """Whether the name of an object occurs, other than for a namesake in another namespace."""
        name = item["metadata"]["name"]
        return any(
            other.get(_SPOKE) == item.get(_SPOKE)
            and key_beside(other, item["kind"], name) not in self.objects
            and re.search(rf"(?<![a-z0-9]-){re.escape(name)}", json.dumps(other))
            for other in self.objects.values()
        )

    def referents(self, release):
        refs = release["spec"].get("valuesFrom") or []
        return [key_beside(release, ref["kind"], ref["name"]) for ref in refs]

    def inputs(self, name):
        """A release's `spec.values`, and each reference with its object or None."""
        release = self.objects[name if " " in name else f"HelmRelease {name}"]
        holders = map(self.objects.get, self.referents(release))
        refs = release["spec"].get("valuesFrom") or []
        return release["spec"].get("values"), list(zip(refs, holders, strict=True))

    def chart_values(self, server, name):
        """What the chart gets if objects outside the build set nothing, or `flux.REFUSED`."""
        return release_values.ask(server, *self.inputs(name))

    def _learnt(self):
        return self._sync, dict(self._ignores), self._instance_patches, self._earlier

    def _chart(self, release):
        spec = dig(release, "spec", "chart", "spec") or {}
        ref = spec.get("sourceRef") or release["spec"].get("chartRef")
        root = ref and ref.get("kind") not in ("HelmRepository", "HelmChart")
        if not (root := root and self._source(release, ref)):
            return {}
        waiting = [root / name for name in (spec.get("chart", "."), *spec.get("valuesFiles", ()))]
        files = {}
        while waiting:
            top = waiting.pop().resolve()
            for file in filter(Path.is_file, [top, *top.rglob("*")]):
                files[str(file.relative_to(root))] = file.read_bytes()
            if (top / "Chart.yaml").is_file():
                near = re.findall(r"file://([\w./-]+)", (top / "Chart.yaml").read_text())
                waiting += [top / path for path in near]
        return files

    def _declared(self):
        """The entry's own sources as written, since it may build only with their `ignore`."""
        for file in sorted((self._tree / self._entry).rglob("*.y*ml")):
            text = file.read_text(errors="replace") if file.is_file() else ""
            if re.search(r"(?m)^kind: \W?GitRepository", text):
                try:
                    yield from (i for i in parse(text) if dig(i, "kind") == "GitRepository")
                except yaml.YAMLError:
                    continue

    def _learn(self, item):
        namespace = dig(item, "metadata", "namespace")
        name = f"{namespace}/{dig(item, 'metadata', 'name')}"
        if item["kind"] == "GitRepository" and name in self._own:
            self._ignores.pop(name, None)
            if ignore := dig(item, "spec", "ignore"):
                self._ignores[name] = ignore
        if item["kind"] == "FluxInstance" and (sync := dig(item, "spec", "sync")):
            self._sync = f"{namespace}/{sync.get('name') or namespace}"
            self._own.add(self._sync)
            patches = dig(item, "spec", "kustomize", "patches") or []
            self._instance_patches = [p for p in patches if "Kustomization" in json.dumps(p)]

    def _walk(self):
        self.objects, self.followed, self._artifacts = {}, set(), {}
        self.unfollowed_parts = {}  # of each ResourceSet and ArtifactGenerator
        namespace, name = self._sync.split("/")
        root = flux.kustomization(name, self._entry, ("GitRepository", name))
        root["metadata"]["namespace"] = namespace
        self.root = key_of(root)
        patches = self._instance_patches
        self._apply(self._patched(root))
        if patches != self._instance_patches:
            return
        applied = None
        for _ in range(8):  # once it is bootstrapped, its own fields apply to its directory
            own = self.objects.get(self.root)
            if not own or not self._source(own) or applied == (own, self._holders(own)):
                break
            applied = own, self._holders(own)
            self._earlier = {**self._earlier, **self._variables()}
            self.objects, self._artifacts = {}, {}
            self._apply({**own, "spec": {**own["spec"], "path": self._entry}})
        while waiting := [
            item
            for name, item in sorted(self.objects.items())
            if is_kustomization(item) and name not in self.followed and self._source(item)
        ]:
            self._apply(next((item for item in waiting if all(self._holders(item))), waiting[0]))
        self._earlier = self._variables()

    def _variables(self):
        """The objects that hold some, which Flux still has on its next round."""
        users = filter(is_kustomization, self.objects.values())
        names = {name for user in users for name in self._holder_keys(user)}
        return {name: self.objects[name] for name in names & self.objects.keys()}

    def _patched(self, root):
        if not self._instance_patches:
            return root
        listing = {"resources": ["root.yaml"], "patches": self._instance_patches}
        folder = write(tempfile.mkdtemp(dir=self._scratch), {"kustomization.yaml": listing})
        return run("kustomize", "build", write(folder, {"root.yaml": root})).find("Kustomization")

    def _source(self, item, ref=None):
        ref = ref or item["spec"]["sourceRef"]
        name = f"{ref.get('namespace') or item['metadata'].get('namespace')}/{ref['name']}"
        if ref["kind"] == "ExternalArtifact":
            return self._artifacts.get(name)
        if name not in self._own:
            return None
        if (ignore := self._ignores.get(name, "")) not in self._roots:
            self._roots[ignore] = artifact.unpacked(self._tree, self._scratch, ignore)
        return self._roots[ignore]

    def _holder_keys(self, item):
        refs = dig(item, "spec", "postBuild", "substituteFrom") or []
        return [key_beside(item, ref["kind"], ref["name"]) for ref in refs]

    def _holders(self, item):
        known = ChainMap(self.objects, self._earlier, self._outside)
        return list(map(known.get, self._holder_keys(item)))

    def _apply(self, item):
        self.followed.add(key_of(item))
        spec = dict(item["spec"])
        if post_build := spec.get("postBuild"):
            found = {"UNUSED": "x"}  # a dry run does not read substituteFrom
            for holder in filter(None, self._holders(item)):
                data = {**(holder.get("data") or {}), **(holder.get("stringData") or {})}
                found |= {k: f"secret-{k}" for k in data} if holder["kind"] == "Secret" else data
            spec["postBuild"] = {"substitute": {**found, **(post_build.get("substitute") or {})}}
        path = self._source(item) / (spec.get("path") or ".").lstrip("/")
        if not path.is_dir():
            raise RefusedError(f"{key_of(item)}: there is no path {spec.get('path')}")
        metadata = {k: v for k, v in item["metadata"].items() if k in ("name", "namespace")}
        job = path, json.dumps({**flux.kustomization(), "metadata": metadata, "spec": spec})
        if job not in self._builds:
            (file := Path(self._scratch, "owner.yaml")).write_text(job[1])
            done = run(
                "flux", "build", "kustomization", metadata["name"], "--dry-run", "--path", path,
                "-n", metadata.get("namespace", "default"), "--kustomization-file", file,
            )  # fmt: skip
            if done.code:
                raise RefusedError(f"{key_of(item)}: {' '.join(done.err.split())[-300:]}")
            self._builds[job] = parse(done.out)
        spoke = dig(spec, "kubeConfig", "secretRef", "name")
        spoke = f"{metadata.get('namespace')}/{spoke}" if spoke else item.get(_SPOKE)
        for built in self._builds[job]:
            self._add({**built, _SPOKE: spoke} if spoke else built)

    def _add(self, item):
        self.objects[key_of(item)] = item
        self._learn(item)
        if item["kind"] == "ArtifactGenerator":
            self.unfollowed_parts[key_of(item)] = {"artifacts": list(self._generate(item))}
        if item["kind"] == "ResourceSet":
            self.unfollowed_parts[key_of(item)] = {"resources": list(self._expand(item["spec"]))}

    def _expand(self, spec):
        """Yields the templates that it cannot follow."""
        is_permuted = dig(spec, "inputStrategy", "name") == "Permute"
        is_open = spec.get("inputsFrom") or is_permuted
        is_sure = not spec.get("inputsFrom") or (spec.get("inputs") and not is_permuted)
        made = {}
        for template in spec.get("resources") or []:
            inputs = [{}] if is_open else spec.get("inputs") or [{}]
            children = [_filled(template, one) for one in inputs]
            if not is_sure or "<<" in json.dumps(children):
                yield template
                continue
            for child in children:
                switch = dig(child, "metadata", "annotations", "fluxcd.controlplane.io/reconcile")
                if switch != "disabled":
                    made.setdefault(key_of(child), child)
        for child in made.values():
            self._add(child)

    def _generate(self, item):
        """Yields the artifacts that it cannot follow."""
        sources = {f"@{s['alias']}": self._source(item, s) for s in item["spec"]["sources"]}
        for made in item["spec"]["artifacts"]:
            steps = [(*s["from"].split("/", 1), s["to"].partition("/")[2]) for s in made["copy"]]
            if not all(sources[alias] for alias, _, _ in steps):
                yield made
                continue
            top = Path(tempfile.mkdtemp(dir=self._scratch))
            for alias, pattern, to in steps:
                origin = sources[alias] / pattern.removesuffix("**")
                if not origin.exists():
                    raise RefusedError(f"{key_of(item)}: nothing matches {pattern}")
                is_into = origin.is_dir() or to == "" or to.endswith("/")
                place = top / to / (origin.name if is_into and not pattern.endswith("**") else "")
                place.parent.mkdir(parents=True, exist_ok=True)
                if origin.is_dir():
                    shutil.copytree(origin, place, dirs_exist_ok=True)
                else:
                    shutil.copy(origin, place)
            self._artifacts[f"{item['metadata']['namespace']}/{made['name']}"] = top


def _filled(node, inputs):
    def paste(action):
        value = dig(inputs, *action[1].split("."))
        if value is None or isinstance(value, dict | list):
            return action[0]
        text = value if isinstance(value, str) else json.dumps(value)
        return json.dumps(text) if action[2] == "quote" else text

    if isinstance(node, dict):
        return {_INPUT.sub(paste, k): _filled(v, inputs) for k, v in node.items()}
    if isinstance(node, list):
        return [_filled(item, inputs) for item in node]
    if not isinstance(node, str):
        return node
    text = _INPUT.sub(paste, node)
    is_typed = _INPUT.fullmatch(node) and re.fullmatch(r'[-.\w]*|".*"', text)
    return next(iter(parse(text)), None) if is_typed else text
