"""Random trees of kustomizations, each with a twin that says the same without the function."""

import json
import random
from dataclasses import dataclass, field

from support.harness import FUNCTION, config_map, helm_values, manifest, ref, release, secret

NAME_REFERENCE = {
    "nameReference": [
        {"kind": kind, "fieldSpecs": [{"kind": "HelmRelease", "path": "spec/valuesFrom/name"}]}
        for kind in ("ConfigMap", "Secret")
    ]
}
COMPONENT = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component"}
SEED = {"kustomize.toolkit.fluxcd.io/ssa": "IfNotPresent"}
OUTSIDE = "outside"  # the name of the objects that only the cluster has
_SHAPES = {"alone": 1, "overlay": 4, "two overlays": 4, "siblings": 3, "base twice": 2}


@dataclass
class App:
    """One use of a release, and what a patch can count on it to have."""

    name: str
    namespace: str
    values: dict | None = None  # its top-level keys that surely exist
    references: int = 0
    generated: list = field(default_factory=list)  # ConfigMaps, each as name and first namespace
    sources: list = field(default_factory=list)  # entries that it has had
    arm: str = ""  # which use of the base
    specs: list = field(default_factory=list)  # that pick it, innermost first
    env: str = ""  # the variable, as the outermost level sets it

    def layers(self):
        """Each as its priority and its values."""
        return [
            (priority, json.loads(json.dumps(values).replace("${{ vars.env }}", env or self.env)))
            for env, layers in self.specs
            for priority, values in layers
        ]


class Level:
    """`listing` is common to the tree and its twin. `ours` and `twins` add to its lists."""

    def __init__(self, name, apps, **listing):
        self.name, self.apps, self.listing = name, apps, listing
        self.ours, self.twins, self.files = {}, {}, {}

    def add(self, section, entry):
        self.listing.setdefault(section, []).append(entry)

    def file(self, content):
        self.files[name := f"file-{len(self.files)}.yaml"] = content
        return name

    def written(self, more):
        lists = {name: self.listing.get(name, []) + entries for name, entries in more.items()}
        files = {"kustomization.yaml": {"resources": [], **self.listing, **lists}, **self.files}
        return {f"{self.name}/{name}": content for name, content in files.items()}


class Tree:
    """`top` is the directory to build, `fields` those of its Flux Kustomization."""

    def __init__(self, seed):
        self.name, self.rng = f"tree-{seed}", random.Random(seed)
        self.levels, self.fields, self._count = [], {}, 0
        self._has_var = self._chance(0.15)
        # A layer above spec.values has no twin beside a reference with a targetPath.
        self._has_target_paths = self._chance(0.3)
        self._lists_function = False
        self._keeps_namespaces = False  # as they are all that tells two objects apart
        top = self._grow(self._weighted(_SHAPES))
        if self._has_var:
            self._add_var(top)
        if not self._lists_function:
            self._list_function(self.rng.choice([lv for lv in self.levels if lv.apps is top.apps]))
        # The function stands in for `nameReference`, best where it sees every reference.
        is_closed = top.ours.get("transformers") and all(app.specs for app in top.apps)
        names = [top.file(NAME_REFERENCE)]
        top.twins["configurations"] = names
        if not self._chance(0.4 if is_closed else 0.15 * all(app.specs for app in top.apps)):
            top.ours["configurations"] = names
        if self._chance(0.5):
            self._add_flux_fields(top)
        self.top, self.apps = f"{self.name}/{top.name}", top.apps

    def files(self, *, twin):
        return {
            f"{self.name}/{name}": content
            for level in self.levels
            for name, content in level.written(level.twins if twin else level.ours).items()
        }

    # The shape

    def _grow(self, shape):
        top = self._base("shop", f"{self.name}-apps", "shop-values")
        below = [top]
        if shape == "siblings":
            self._keeps_namespaces = apart = not top.listing.get("namespace") and self._chance(0.4)
            namespace = f"{self.name}-{'other' if apart else 'apps'}"
            below.append(self._base("blog", namespace, "shop-values" if apart else "blog-values"))
        elif shape == "base twice":
            rename = self.rng.choice(["namePrefix", "nameSuffix", "namespace"])
            below = [self._arm(top, name, rename) for name in ("one", "two")]
            self._keeps_namespaces = rename == "namespace"
        if shape == "two overlays" or (shape == "siblings" and self._chance(0.3)):
            below = [self._overlay("middle", below)]
        return top if shape == "alone" else self._overlay("top", below)

    def _base(self, name, namespace, first_source):
        app = App(name, namespace)
        level = self._level(name, [app])
        spec = {"chartRef": {"kind": "OCIRepository", "name": name}}
        references = [self._generated(level, app, first_source)] * self._chance(0.85)
        references += [self._source(level, app) for _ in range(self.rng.choice([0, 0, 1, 1, 2]))]
        if self._chance(0.3):
            self.rng.shuffle(references)
        if references:
            spec["valuesFrom"], app.references = references, len(references)
        if self._chance(0.6):
            spec["values"] = app.values = self._values(inline=True)
        manifest_ = release(name, namespace, **spec)
        if self._chance(0.12):
            level.twins["resources"] = [level.file(manifest_)]
            template = {key: manifest_[key] for key in ("metadata", "spec")}
            self._list_function(level, "generators", release=template)
        else:
            level.add("resources", level.file(manifest_))
        self._edit(level, self.rng.choice([0, 0, 1]), lists_function=0.6)
        return level

    def _arm(self, base, name, rename):
        (app,) = base.apps
        copied = {key: value.copy() for key, value in vars(app).items() if isinstance(value, list)}
        app = App(**{**vars(app), **copied, "arm": name})
        level = self._level(name, [app], resources=[f"../{base.name}"])
        level.listing["commonAnnotations"] = {"arm": name}
        self._edit(level, self.rng.randint(0, 2), lists_function=0.4, renames=False)
        text = {"namePrefix": f"{name}-", "nameSuffix": f"-{name}"}.get(rename)
        level.listing[rename] = text or f"{self.name}-{name}"
        app.namespace = app.namespace if text else level.listing[rename]
        return level

    def _overlay(self, name, below):
        apps = below[0].apps if len(below) == 1 else [a for level in below for a in level.apps]
        level = self._level(name, apps, resources=[f"../{level.name}" for level in below])
        self._edit(level, self.rng.choice([0, 1, 1, 2, 3]), lists_function=0.4)
        return level

    def _level(self, name, apps, **listing):
        self.levels.append(Level(name, apps, **listing))
        return self.levels[-1]

    def _edit(self, level, count, *, lists_function, renames=True):
        """In the order in which kustomize works, so that each step finds what it needs."""
        if count and self._chance(0.3):
            self._merge_generator(level)
        if count and "kind" not in level.listing and self._chance(0.25):
            component = self._level(f"{level.name}-part", level.apps, **COMPONENT)
            self._edit(component, self.rng.randint(1, 2), lists_function=0.3, renames=False)
            level.add("components", f"../{component.name}")
        edits = {
            self._patch_values: 6,
            self._patch_references: 3,
            self._patch_config_map: 2,
            self._replace: 2,
            self._set_image: 1,
            self._add_pod: 1,
        }
        for _ in range(count):
            self._weighted(edits)(level, self.rng.choice(level.apps))
        if renames:
            self._rename(level, "namespace")
        if self._chance(lists_function):
            self._list_function(level)

    def _rename(self, level, namespace_field):
        if self._chance(0.2):
            level.listing["namePrefix"] = self._word() + "-"
        if self._chance(0.1):
            level.listing["nameSuffix"] = "-" + self._word()
        if self._chance(0.2) and not self._keeps_namespaces:
            level.listing[namespace_field] = f"{self.name}-{self._word()}"
            for app in level.apps:
                app.namespace = level.listing[namespace_field]

    def _add_flux_fields(self, top):
        owner = Level("", top.apps)
        for _ in range(self.rng.randint(1, 2)):
            edits = {self._patch_values: 4, self._patch_references: 3, self._set_image: 1}
            self._weighted({**edits, self._patch_config_map: 1})(owner, self.rng.choice(top.apps))
        self._rename(owner, "targetNamespace")
        if self._chance(0.2):
            component = self._level("flux-part", top.apps, **COMPONENT)
            self._merge_patch(component, top.apps[0], values=self._values(inline=True))
            owner.add("components", "../flux-part")
        self.fields = owner.listing

    # The function

    def _list_function(self, level, section="transformers", **spec):
        self._lists_function = True
        picked, layers, twins = level.apps, [], []
        if not spec and self._chance(0.25):
            spec["target"] = {"name": self.rng.choice(picked).name}
            picked = [app for app in picked if app.name == spec["target"]["name"]]
        is_item = section == "transformers" and not level.apps[0].arm and self._chance(0.15)
        if self._chance(0.6 if is_item else 0.15):
            spec["vars"] = {"env": self._word()}
        for _ in range(self.rng.choice([0, 0, 1, 1, 2])):
            layer, twin = self._layer(level, has_variable="vars" in spec, is_item=is_item)
            layers.append(layer)
            twins.append(twin)
        env = spec.get("vars", {}).get("env", "")
        for app in level.apps:
            app.env = env or app.env
        for app in picked:
            app.specs.append(("" if is_item else env, twins))
        spec |= {"layers": layers} if layers else {}
        name, route = f"spec-{self._word()}", self.rng.choice([FUNCTION, None])
        if is_item:
            item = level.file(helm_values(f"{name}-item", None, **spec))
            level.ours.setdefault("resources", []).append(item)
        listed = helm_values(name, route, **({} if is_item else spec))
        level.ours.setdefault(section, []).append(level.file(listed))

    def _layer(self, level, *, has_variable, is_item):
        priority = self._weighted({0: 16, 1: 1, -1: 1, 2: 0 if self._has_target_paths else 2})
        if priority == 2:
            key, word = self.rng.choice("ab"), self._word()
            return {"valuesExpr": f"'{word}'", "targetPath": key}, (2, {key: word})
        values = self._values(has_var=self._chance(0.15))  # to no effect, so it is rare
        if has_variable and self._chance(0.7):
            values["b"] = "${{ vars.env }}"
            if is_item:  # it is then an object like any other, which `images` reaches
                values.pop("containers", None)
            layer = {"values": values, "template": True}
        else:
            layer = {"file": level.file(json.dumps(values))}
        return layer | ({"priority": priority} if priority else {}), (priority, values)

    # Sources

    def _source(self, level, app):
        """A new entry for `valuesFrom`, with its object if the level can hold one."""
        kinds = {"generated": 5, "plain": 2, "secret": 2, "generated secret": 2, "seed": 0.5}
        kind = self._weighted({**kinds, OUTSIDE: 2})
        name, text = f"source-{self._word()}", json.dumps(self._values())
        if kind == OUTSIDE or not level.name or self._is_used_twice(level):
            entry = ref(OUTSIDE, self.rng.choice(["Secret", "Secret", "ConfigMap"]))
            return self.rng.choice([entry, *app.sources[:1]]) if kind != OUTSIDE else entry
        if kind == "generated":
            return self._generated(level, app, name)
        entry = ref(name, "Secret" if "secret" in kind else "ConfigMap")
        if self._has_target_paths and kind != "seed" and self._chance(0.6):
            entry["targetPath"], text = self.rng.choice(["a", "n.a", "n.b"]), self._word()
        if kind == "generated secret":
            level.add("secretGenerator", self._generator(level, name, app.namespace, text))
        else:
            make = secret if kind == "secret" else config_map
            marks = SEED if kind == "seed" else None
            item = make(name, text, namespace=app.namespace, annotations=marks)
            level.add("resources", level.file(item))
        app.sources.append(entry)
        return entry

    def _generated(self, level, app, name):
        text = json.dumps(self._values())
        level.add("configMapGenerator", self._generator(level, name, app.namespace, text))
        app.generated.append((name, app.namespace))
        app.sources.append(ref(name))
        return ref(name)

    def _generator(self, level, name, namespace, text):
        return {"name": name, "namespace": namespace, "files": [f"values.yaml={level.file(text)}"]}

    def _is_used_twice(self, level):
        return len({app.arm for app in level.apps}) > 1

    # Edits

    def _merge_generator(self, level):
        app = self.rng.choice(level.apps)
        if app.generated and not self._is_used_twice(level):
            entry = self._generator(level, *app.generated[0], json.dumps(self._values()))
            behavior = self.rng.choice(["merge", "replace"])
            level.add("configMapGenerator", {**entry, "behavior": behavior})

    def _patch_values(self, level, app):
        values, known = self._values(inline=True), self._known_values(level, app)
        key = self.rng.choice([k for k in known or () if k in "ab"] or [""])
        choice = self.rng.choice(["merge", "merge", "set", "add", "replace", "remove", "pin"])
        if choice == "set":
            self._json_patch(level, app, "add", "/spec/values", values)
            known = values
        elif choice == "add" and known is not None:
            self._json_patch(level, app, "add", "/spec/values/b", self._word())
        elif choice == "replace" and key:
            self._json_patch(level, app, "replace", f"/spec/values/{key}", self._word())
        elif choice == "remove" and key and self._chance(0.5):
            self._json_patch(level, app, "remove", "/spec/values")
            known = None
        elif choice == "remove" and key:
            self._merge_patch(level, app, values={key: None})
            known = None
        else:
            # "same" is a frequent value, so that a pin often equals what is there already.
            self._merge_patch(level, app, values={"a": "same"} if choice == "pin" else values)
            known = {"a": "same"} if choice == "pin" else None
        for each in self._namesakes(level, app):
            each.values = known

    def _known_values(self, level, app):
        others = self._namesakes(level, app)
        if any(other.values is None for other in others):
            return None
        return {k: v for k, v in app.values.items() if all(o.values.get(k) for o in others)}

    def _patch_references(self, level, app):
        count = min(other.references for other in self._namesakes(level, app))
        choice = self.rng.choice(["append", "append", "merge", "set", "remove"])
        if choice == "append" and count:
            self._json_patch(level, app, "add", "/spec/valuesFrom/-", self._source(level, app))
        elif choice == "remove" and count:
            path = self.rng.choice(["/spec/valuesFrom", "/spec/valuesFrom/0"])
            self._json_patch(level, app, "remove", path)
            count = count - 1 if path.endswith("0") else 0
        else:
            entries = [*app.sources[: self.rng.randint(0, 1)], self._source(level, app)]
            if choice == "merge":
                self._merge_patch(level, app, valuesFrom=entries)
            else:
                self._json_patch(level, app, "add", "/spec/valuesFrom", entries)
            count = len(entries)
        for each in self._namesakes(level, app):
            each.references = count

    def _patch_config_map(self, level, app):
        if not app.generated:
            return
        name, text = self.rng.choice(app.generated)[0], json.dumps(self._values())
        patch = self._weighted(
            {
                json.dumps([{"op": "replace", "path": "/data/values.yaml", "value": text}]): 4,
                json.dumps(config_map(name, text)): 4,
                json.dumps(manifest("v1", "ConfigMap", name, annotations=SEED)): 1,
            }
        )
        level.add("patches", {"target": {"kind": "ConfigMap", "name": name}, "patch": patch})

    def _replace(self, level, app):
        name, data = f"settings-{self._word()}", {"word": self._word()}
        source = {"kind": "ConfigMap", "name": name, "fieldPath": "data.word"}
        target = {"select": {"kind": "HelmRelease", "name": app.name}}
        target |= {"fieldPaths": ["spec.values.b"], "options": {"create": True}}
        if app.generated and self._chance(0.5):
            data["word"] = json.dumps(self._values())
            target = {"select": {"kind": "ConfigMap", "name": app.generated[0][0]}}
            target["fieldPaths"] = ["data.[values.yaml]"]
        level.add("resources", level.file(config_map(name, data, namespace=app.namespace)))
        level.add("replacements", {"source": source, "targets": [target]})

    def _set_image(self, level, _):
        level.add("images", {"name": "busybox", "newTag": self._word()})

    def _add_pod(self, level, app):
        is_one = sum(bool(other.generated) for other in level.apps) == 1
        if app.generated and (is_one or not (self._keeps_namespaces or app.arm)):
            volumes = [{"name": "v", "configMap": {"name": app.generated[0][0]}}]
            pod = manifest("v1", "Pod", self._word(), app.namespace, spec={"volumes": volumes})
            level.add("resources", level.file(pod))

    def _add_var(self, top):
        settings = config_map("host", {"host": "resolved"}, namespace=top.apps[0].namespace)
        top.add("resources", top.file(settings))
        source = {"apiVersion": "v1", "kind": "ConfigMap", "name": "host"}
        top.add("vars", {"name": "HOST", "objref": source, "fieldref": {"fieldpath": "data.host"}})
        places = [("ConfigMap", "data"), ("HelmRelease", "spec/values/a")]
        places = self.rng.sample(places, self.rng.randint(1, 2))
        config = {"varReference": [{"kind": kind, "path": path} for kind, path in places]}
        top.add("configurations", top.file(config))

    def _namesakes(self, level, app):
        return [other for other in level.apps if other.name == app.name]

    def _json_patch(self, level, app, op, path, *value):
        patch = json.dumps([{"op": op, "path": path, **dict(zip(["value"], value, strict=False))}])
        level.add("patches", {"target": self._target(level, app), "patch": patch})

    def _merge_patch(self, level, app, **spec):
        patch = {**release(app.name), "spec": spec}
        form = {"path": level.file(patch)} if level.name else {"patch": json.dumps(patch)}
        level.add("patches", {"target": self._target(level, app), **form})

    def _target(self, level, app):
        is_alone = len(self._namesakes(level, app)) == len(level.apps)
        named = {} if is_alone and self._chance(0.5) else {"name": app.name}
        return {"kind": "HelmRelease", **named}

    # Values

    def _values(self, *, inline=False, has_var=True):
        """Few keys, so that they often meet.

        Inline, each keeps its type, as a merge patch needs.
        """

        def leaf():
            odd = {None: 1, "same": 3, "$(HOST)": 2 * (has_var and self._has_var)}
            return self._weighted({self._word(): 8, **odd})

        values = {key: leaf() for key in self.rng.sample("abc", self.rng.randint(1, 2))}
        if inline and "b" in values:  # a replacement cannot write over a null
            values["b"] = values["b"] or "same"
        if self._chance(0.5):
            values["m"] = {key: leaf() for key in self.rng.sample("ab", self.rng.randint(1, 2))}
            if not inline and self._chance(0.2):
                values["m"] = self.rng.choice([None, {}, "flat", ["x"]])
        if self._chance(0.15):
            values["n"] = {"a": leaf()}
        if self._chance(0.15):
            values["containers"] = [{"name": self._word(), "image": "busybox:1"}]
        return values

    def _word(self):
        self._count += 1
        return f"w{self._count}"

    def _chance(self, share):
        return self.rng.random() < share

    def _weighted(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]
