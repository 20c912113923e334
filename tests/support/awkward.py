"""Random paths with what has misled a shortcut: odd YAML, RBAC, local config and broken files."""

import json

from support.harness import LOCAL, config_map, manifest, release, to_yaml

RBAC = "rbac.authorization.k8s.io/v1"
ACCOUNTS = ["bot", "default", "deployer"]
NAMESPACES = [None, "default", "one", "two"]
_HEAD = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %s, namespace: apps}\n"
_POD = "spec:\n  template:\n    spec:\n      containers:\n"
_SYNTAX_ERRORS = ["  list: [1, 2\n", "\tx: 1\n", "<<<<<<< HEAD\n", "a: *nowhere\n"]


class AwkwardPaths:
    """With `may_break`, some paths do not build."""

    def __init__(self, random, may_break):
        self.random = random
        self.may_break = may_break

    def path(self, name):
        """The files of one path, by their names in it."""
        choose, files, listing = self.random.choice, {}, {}
        makers = [self.rbac, self.rbac, self.patched, self.odd_release, self.odd_release, self.many]
        for maker in self.random.sample(makers, self.random.randint(1, 3)):
            maker(name, files, listing)
        if self.may_break and self.random.random() < 0.25:
            choose([self.bad_syntax, self.twins, self.stray_patch])(name, files, listing)
        if namespace := choose([None, None, "one", name]):
            listing["namespace"] = namespace
        resources = [file for file in files if file.endswith(".yaml")]
        if listing or self.random.random() < 0.5:
            self.random.shuffle(resources)
            files["kustomization.yaml"] = {"resources": resources, **listing}
        return files

    def rbac(self, name, files, listing):
        choose = self.random.choice
        marks = choose([None, None, LOCAL])
        account = manifest("v1", "ServiceAccount", choose(ACCOUNTS), choose(NAMESPACES), marks)
        subject = {"kind": "ServiceAccount", "name": choose(ACCOUNTS)}
        subject |= {"namespace": space} if (space := choose(NAMESPACES)) else {}
        role = {"apiGroup": RBAC.partition("/")[0], "kind": "ClusterRole", "name": "admin"}
        kind, space = choose([("ClusterRoleBinding", None), ("RoleBinding", choose(NAMESPACES))])
        binding = manifest(RBAC, kind, name, space, roleRef=role, subjects=[subject])
        files |= choose([{"account.yaml": account}, {"binding.yaml": binding}])

    def patched(self, name, files, listing):
        containers = "      - {name: main, image: one}\n      - {name: side, image: two}\n"
        arguments = ["[\"echo \\'hi\\'\"]", "[--listen=:, x]", "[plain]"]
        patch = f"      - name: main\n        args: {self.random.choice(arguments)}\n"
        files["deployment.yaml"] = _HEAD % name + _POD + containers
        files["patch.txt"] = _HEAD % name + _POD + patch
        listing["patches"] = [{"path": "patch.txt"}]

    def odd_release(self, name, files, listing):
        data = release(name, values={"mark": "one"})
        text = to_yaml(data)
        wrappers = [
            {"apiVersion": "v1", "kind": kind, "items": [data]} for kind in ("List", "ResourceList")
        ]
        files["release.yaml"] = self.random.choice(
            [
                text,
                json.dumps(data),
                text + '    quote: "it\\\'s"\n    flags: [--listen=:, x]\n',
                text.replace(f"name: {name}", f"name: &name {name}") + "    same: *name\n",
                text.replace("kind: HelmRelease", 'kind: "Helm\\x52elease"'),
                "\ufeff--- # first\n" + text.replace("\n", "\r\n"),
                *map(to_yaml, wrappers),
            ]
        )

    def many(self, name, files, listing):
        """This is enough to be split into shards."""
        if self.random.random() < 0.4:
            files |= {f"c{n}.yaml": config_map(f"{name}-{n}", "") for n in range(75)}

    def bad_syntax(self, name, files, listing):
        files["broken.yaml"] = to_yaml(release(f"{name}-x")) + self.random.choice(_SYNTAX_ERRORS)

    def twins(self, name, files, listing):
        """kustomize takes each of these pairs for one object."""
        kind, version, spaces = self.random.choice(
            [("ConfigMap", "v1", (None, "default")), ("ClusterRole", RBAC, ("one", "two"))]
        )
        marks = self.random.choice([None, LOCAL])
        for file, space in zip(("a.yaml", "z.yaml"), spaces, strict=True):
            files[file] = manifest(version, kind, "twin", space, marks)

    def stray_patch(self, name, files, listing):
        listing["patches"] = [{"patch": to_yaml(config_map("nowhere", ""))}]
