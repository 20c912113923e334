"""Random Flux repositories, and random edits of them.

Each part of a fleet is drawn from a generator of its own, so an edit draws one part again and
leaves the others as they were. Every literal `v123` is written only once.
"""

import json
import random
from collections import Counter
from textwrap import indent

APPS = ("shop", "cart", "mail")
AWKWARD = ("004", "true", "", "a #b", "1e3", "null", "no", "0x1F", "two words", "a$$b")
PLACEHOLDERS = ("${V1}", '"${V1}"', "${V2}", "'${V2}'", "x-${V2}", "${NONE:=5}", "$${V1}")
DISABLED = "annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}"
SOURCE = """\
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1h, url: "https://git.example.com/fleet", ref: {branch: main}}
"""
NAMES = (
    "nameReference: [{kind: ConfigMap, "
    "fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]\n"
)


def block(key, text):
    return f"{key}:\n{indent(text, '  ')}" if text else ""


def literal(key, text):
    return f"{key}: |\n{indent(text, '  ')}"


def entry(text):
    return "- " + indent(text, "  ")[2:]


def head(api_version, kind, name, namespace, marks=""):
    metadata = ", ".join(filter(None, (f"name: {name}", f"namespace: {namespace}", marks)))
    return f"---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{{metadata}}}\n"


def config_map(name, data, namespace="apps", marks=""):
    return head("v1", "ConfigMap", name, namespace, marks) + block("data", data)


def release(name, spec, marks=""):
    return head("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "apps", marks) + block(
        "spec", spec
    )


def kustomization(name, path, fields=""):
    source = "sourceRef: {kind: GitRepository, name: flux-system}"
    spec = f"interval: 1h\nprune: true\n{source}\npath: ./{path}\n{fields}"
    top = head("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "flux-system")
    return top + block("spec", spec)


def patch(text, kind, name=""):
    return entry(f"target: {{kind: {kind}, name: '{name or '.*'}'}}\n" + literal("patch", text))


class Fleet:
    def __init__(self, seed):
        self.seed = seed
        self._editor = random.Random(seed)
        self._edits = Counter()
        self._parts = set()
        self.clusters = [f"clusters/{name}" for name in "abc"[: self._editor.choice([1, 2, 2, 3])]]

    def edit(self):
        for part in self._editor.sample(sorted(self._parts), self._editor.choice([1, 1, 2, 4])):
            self._edits[part] += 1

    def files(self, *, for_flux=False):
        """`for_flux` has each layer as the ConfigMap that it stands in for."""
        self._parts.clear()
        files = {"names.yaml": NAMES, **self._component(), **self._team()}
        for cluster in self.clusters:
            files |= self._cluster(cluster.removeprefix("clusters/"))
        for app in self._apps():
            files |= self._base(app, for_flux)
        return files

    def _draw(self, part):
        self._parts.add(part)
        return random.Random(f"{self.seed} {part} {self._edits[part]}")

    def _has(self, part, chance=0.5):
        return self._draw(f"has {part}").random() < chance

    def _apps(self):
        return [APPS[0], *(app for app in APPS[1:] if self._has(app, 0.6))]

    def _values(self, part, *, is_text=False):
        rng = self._draw(part)

        def scalar():
            plain = [f"v{rng.randrange(10**9)}"] * 6 + ["1", "true", "null", '"1"']
            return rng.choice(PLACEHOLDERS if rng.random() < 0.35 else plain)

        def lines(keys):
            return "".join(f"{key}: {scalar()}\n" for key in rng.sample(keys, rng.randint(1, 2)))

        parts = [lines(["ka", "kb", "kc"])]
        if rng.random() < 0.6:
            parts.append(block("km", lines(["kx", "ky", "kz"])))
        if rng.random() < 0.25:
            parts.append("kl:\n" + "".join(f"- {scalar()}\n" for _ in range(rng.randint(1, 3))))
        if is_text and rng.random() < 0.3 and self._always_substitutes():
            parts.append("${LINE}\n")
        rng.shuffle(parts)
        return "".join(parts)

    def _always_substitutes(self):
        """Only then does a whole-line ${VAR} give YAML."""
        return self._has("substitution everywhere")

    def _marks(self, part):
        is_disabled = not self._always_substitutes() and self._has(f"{part} disabled", 0.3)
        return DISABLED if is_disabled else ""

    def _variables(self, part):
        rng = self._draw(part)
        found = {name: rng.choice([*AWKWARD, "v1", "v2", "v3"]) for name in ("V1", "V2")}
        found["V1"] = rng.choice([found["V1"]] * 9 + ["{p: 1}"])
        found["LINE"] = rng.choice(["kw: 1", "ka: line", "", "# nothing"])
        chosen = rng.sample(sorted(found), rng.randint(1, 3))
        return "".join(f"{name}: {json.dumps(found[name])}\n" for name in chosen)

    def _is_on(self, part):
        return self._always_substitutes() or self._has(part, 0.6)

    def _post_build(self, part):
        text = block("substitute", self._variables(part)) * self._is_on(part)
        if self._has(f"{part} from", 0.6):
            text += "substituteFrom: [{kind: ConfigMap, name: settings}]\n"
        return block("postBuild", text)

    def _release_patch(self, part, name):
        """A strategic merge, or a JSON patch."""
        rng = self._draw(f"{part} form")
        if rng.random() < 0.6:
            return release(name, block("values", self._values(part))).removeprefix("---\n")
        key, value = rng.choice(["ka", "kb", "kj"]), f"v{rng.randrange(10**9)}"
        return f"- {{op: add, path: /spec/values/{key}, value: {value}}}\n"

    def _patches(self, part, names):
        rng = self._draw(f"{part} targets")
        targets = [rng.choice([*names, ""]) for _ in range(rng.choice([0, 1, 1, 2]))]
        return "".join(
            patch(self._release_patch(f"{part} {index}", name or "any"), "HelmRelease", name)
            for index, name in enumerate(targets)
        )

    def _release(self, name, refs):
        rng = self._draw(f"{name} references")
        if rng.random() < 0.5:
            refs.insert(rng.randint(min(1, len(refs)), len(refs)), "name: shared")
        spec = "interval: 1h\nchartRef: {kind: OCIRepository, name: chart}\n"
        spec += block("valuesFrom", "".join(f"- {{kind: ConfigMap, {ref}}}\n" for ref in refs))
        spec += block("values", f"kn: {name}\n" + self._values(f"{name} own"))
        return release(name, spec, self._marks(name))

    def _base(self, app, for_flux):
        refs, objects = [f"name: {app}-values"], ""
        listing = "resources: [release.yaml]\nconfigurations: [../../names.yaml]\n"
        listing += "configMapGenerator:\n"
        listing += f"- {{name: {app}-values, namespace: apps, files: [values.yaml=values.yaml]}}\n"
        files = {"values.yaml": self._values(f"{app} file", is_text=True)}
        if self._has(f"{app} plain"):
            text = literal("values.yaml", self._values(f"{app} plain", is_text=True))
            objects += config_map(f"{app}-plain", text, marks=self._marks(f"{app} plain"))
            refs.append(f"name: {app}-plain")
        if self._has(f"{app} target", 0.4):
            rng = self._draw(f"{app} target")
            path = rng.choice(["ka", "km.kx", "kt.ku"])
            key, value = (
                path.rpartition(".")[2],
                rng.choice(["'7'", "x${V1}", "'{a,b}'", "x-${V2}"]),
            )
            objects += config_map(f"{app}-set", f"{key}: {value}\n")
            refs.append(f"name: {app}-set, valuesKey: {key}, targetPath: {path}")
        if self._has(f"{app} layer", 0.4):
            text = self._values(f"{app} layer", is_text=True)
            if for_flux:
                data = literal("values.yaml", text)
                objects += config_map(f"{app}-layer", data, marks=self._marks(app))
            else:
                files["layer.yaml"] = text
                files["inlay.yaml"] = (
                    f"apiVersion: helm-inlay.dev/v1\nkind: HelmValues\nmetadata:\n  name: {app}\n"
                    "  annotations: {config.kubernetes.io/function: 'exec: {path: helm-inlay}'}\n"
                    "spec: {layers: [{file: layer.yaml, priority: -1}]}\n"
                )
                listing += "transformers: [inlay.yaml]\n"
        own = self._release(app, refs)
        if f"{app}-layer" in objects:
            first = f"valuesFrom:\n    - {{kind: ConfigMap, name: {app}-layer}}\n"
            own = own.replace("valuesFrom:\n", first)
        files |= {"release.yaml": objects + own, "kustomization.yaml": listing}
        return {f"bases/{app}/{name}": text for name, text in files.items()}

    def _component(self):
        listing = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
        patches = patch(self._release_patch("component", "any"), "HelmRelease")
        return {"components/tune/kustomization.yaml": listing + block("patches", patches)}

    def _team(self):
        """A child Kustomization, and the directory without a kustomization that it applies."""
        fields = block("patches", self._patches("child", ["tool"])) + self._post_build("child")
        files = {
            "team/child.yaml": kustomization("child", "scanned", fields),
            "scanned/tool.yaml": self._release("tool", []),
        }
        if self._has("deep"):
            files["scanned/deep/er.yaml"] = self._release("deep", [])
        return files

    def _overlay(self, name):
        apps = [app for app in self._apps() if app == APPS[0] or self._has(f"{name} {app}", 0.7)]
        listing = f"resources: [facts.yaml, {', '.join(f'../../bases/{app}' for app in apps)}]\n"
        patches = self._patches(f"{name} overlay", APPS)
        files = {"facts.yaml": config_map("facts", f"fact: r{self._draw(name).randrange(99)}\n")}
        if self._has(f"{name} patch file"):
            files["patch.yaml"] = release("shop", block("values", self._values(f"{name} patch")))
            patches += "- path: patch.yaml\n"
        listing += block("patches", patches)
        if self._has(f"{name} replacement", 0.4):
            key = self._draw(f"{name} replaced").choice(["kn", "kr"])
            listing += (
                "replacements:\n- source: {kind: ConfigMap, name: facts, fieldPath: data.fact}\n"
                "  targets:\n  - select: {kind: HelmRelease, name: shop}\n"
                f"    options: {{create: true}}\n    fieldPaths:\n    - spec.values.{key}\n"
            )
        files["kustomization.yaml"] = listing
        return {f"overlays/{name}/{file}": text for file, text in files.items()}

    def _parent_patch(self, name):
        added = self._patches(f"{name} parent", ["tool"])
        if not added:
            return ""
        if self._has(f"{name} parent merges"):
            top = head("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "any", "any")
            text = top.removeprefix("---\n") + block("spec", block("patches", added))
        else:
            text = entry("op: add\npath: /spec/patches\n" + block("value", added))
        return block("patches", patch(text, "Kustomization"))

    def _cluster(self, name):
        fields = block("patches", self._patches(f"{name} flux", APPS))
        fields += "components: [../../components/tune]\n" * self._has(f"{name} component", 0.4)
        own = block("postBuild", block("substitute", self._variables(f"{name} config")))
        shared = literal("values.yaml", self._values(f"{name} shared", is_text=True))
        files = {
            f"clusters/{name}/sync.yaml": SOURCE + kustomization("flux-system", f"clusters/{name}"),
            f"clusters/{name}/apps.yaml": kustomization(
                "apps", f"overlays/{name}", fields + self._post_build(f"{name} apps")
            ),
            f"clusters/{name}/config.yaml": kustomization(
                "a-config", f"config/{name}", own * self._is_on(f"{name} config")
            ),
            f"config/{name}/settings.yaml": config_map(
                "settings", self._variables(f"{name} settings"), "flux-system", DISABLED
            ),
            f"config/{name}/shared.yaml": config_map(
                "shared", shared, marks=self._marks(f"{name} shared")
            ),
        }
        if self._has(f"{name} team", 0.7):
            fields = self._parent_patch(name) + self._post_build(f"{name} team")
            files[f"clusters/{name}/team.yaml"] = kustomization("team", "team", fields)
        return files | self._overlay(name)
