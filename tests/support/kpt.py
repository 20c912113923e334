"""A kpt package that a test edits and renders with the real kpt."""

from support.harness import LOCAL, commit, helm_values, manifest, parse, run, snapshot, write

STAMP = "helm-inlay.dev/inlaid"
RELEASE = """\
# The shop.
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: app # short
  namespace: 'apps'
spec:
  values:
    zeta: &shared
      quoted: 'single' # why
      mode: 0755
    alpha: *shared
    flow: {b: 1, a: [x, "y"]}
    text: >-
      folded text
  interval: "1h"
"""


class Package:
    def __init__(self, folder, files=None, step=None, **spec):
        self.folder = folder
        step = {"exec": "helm-inlay", **({"configPath": "inlay.yaml"} if step is None else step)}
        kptfile = manifest(
            "kpt.dev/v1", "Kptfile", folder.name, None, LOCAL, pipeline={"mutators": [step]}
        )
        self.write(
            {
                "Kptfile": kptfile,
                ".krmignore": "*.values\n",
                "release.yaml": RELEASE,
                **(files or {}),
            }
        )
        self.spec(**spec)

    def write(self, files):
        write(self.folder, files)

    def spec(self, **spec):
        self.write({"inlay.yaml": helm_values(self.folder.name, LOCAL, **spec)})

    def text(self, name="release.yaml"):
        return (self.folder / name).read_text()

    def edit(self, old, new, name="release.yaml"):
        assert old in self.text(name)
        self.write({name: self.text(name).replace(old, new)})

    def run(self):
        return run(
            "kpt", "fn", "render", "--allow-exec", "--truncate-output=false", self.folder, cwd="/"
        )

    def render(self):
        """Render twice, which must give the same bytes. Returns the release's values."""
        self.run().ok()
        once = snapshot(self.folder)
        self.run().ok()
        assert snapshot(self.folder) == once
        return self.values()

    def values(self, name="release.yaml"):
        return parse(self.text(name))[0]["spec"].get("values", {})

    def move(self, old, new):
        self.write({new: self.text(old)})
        self.delete(old)

    def delete(self, name):
        (self.folder / name).unlink()

    def refuses(self, *fragments):
        before = snapshot(self.folder)
        result = self.run().fails(*fragments)
        assert snapshot(self.folder) == before
        return result


class Fetched(Package):
    """A package whose files are there already."""

    def __init__(self, folder):
        self.folder = folder


class Upstream:
    """A local Git repository with one package, and a cache for kpt that is the test's own."""

    def __init__(self, folder, monkeypatch):
        monkeypatch.setenv("KPT_CACHE_DIR", str(folder / "kpt-cache"))
        self.folder = folder
        self.package = Package(folder / "upstream/shop", step={})

    def publish(self, files, rendered=False):
        self.package.write(files)
        if rendered:
            if "release.yaml" in files:
                (self.package.folder / "apps_app.inlay.yaml").unlink(missing_ok=True)
            self.package.run().ok()
        commit(self.folder / "upstream")

    def get(self, name):
        address = f"file://{self.folder}/upstream/.git/shop@main"
        run("kpt", "pkg", "get", address, name, cwd=self.folder).ok()
        return Fetched(self.folder / name)

    def update(self, package):
        run("kpt", "pkg", "update", package.folder.name, cwd=self.folder).ok()
