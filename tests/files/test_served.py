"""What a Flux source serves of a checkout."""

import shutil
import tarfile

import pytest

from helm_inlay.files.checkout import Checkout
from helm_inlay.files.served import ServedFiles
from helm_inlay.files.serving import ServingSettings
from helm_inlay.model.errors import InlayError
from support.harness import commit, git, run, write

FILES = ["app/a.yaml", "app/x/b.yaml", "app.yaml", "apps/c.yaml", "pics/p.png", ".github/w.yaml"]


def served(root, spec, kind="GitRepository"):
    return ServedFiles(Checkout.of_work_tree(str(root)), kind, spec)


@pytest.fixture
def repo(tmp_path):
    root = write(tmp_path / "repo", dict.fromkeys(FILES, "x"))
    (root / "links").mkdir()
    (root / "links/app").symlink_to("../app")
    return root


@pytest.mark.parametrize("ignore", ["*.png", "/*,!/app/x/b.yaml", "x/,*.yaml,!app.yaml"])
def test_files_and_empty_directories_are_those_of_the_archive(ignore, repo, tmp_path):
    archive = tmp_path / "artifact.tgz"
    run("flux", "build", "artifact", "-p", repo, "-o", archive, "--ignore-paths", ignore).ok()
    with tarfile.open(archive) as tar:
        tar.extractall(tmp_path / "got", filter="data")
    got = {str(path.relative_to(tmp_path / "got")): path for path in (tmp_path / "got").rglob("*")}
    files = served(repo, {"ignore": ignore.replace(",", "\n")})
    assert files.below(".") == sorted(name for name, path in got.items() if path.is_file())
    assert {name: files.names_in(name) for name in files.directories - {"."}} == {
        name: sorted(child.name for child in path.iterdir())
        for name, path in got.items()
        if path.is_dir()
    }


def test_each_missing_file_has_its_reason(repo):
    commit(repo, {".gitignore": "*.log", "app/x.log": ""})
    assert served(repo, None).why_missing("pics/p.png") == "Flux's default ignore list hides it"
    write(repo, {"app/.sourceignore": "x/"})
    files = served(repo, {"ignore": "c.yaml", "sparseCheckout": ["./app", "links"]})
    assert files.paths == {"app/a.yaml", "app/.sourceignore", "app.yaml"}
    assert files.below("app") == ["app/.sourceignore", "app/a.yaml"]
    reasons = {
        "app/x.log": "Git ignores it",
        "app/x": "app/.sourceignore hides it",
        "apps/c.yaml": "the source's `ignore` hides it",
        "pics": "the source's `sparseCheckout` leaves it out",
        "links/app": "it is a symbolic link, which Flux drops",
        "links/app/a.yaml": "links/app is a symbolic link, which Flux drops",
        "app/typo.yaml": "",
    }
    assert {path: files.why_missing(path) for path in reasons} == reasons
    new = ["app/x/new.yaml", "app/c.yaml", "other/new.yaml"]
    assert list(filter(files.would_serve, new)) == ["app/x/new.yaml"]
    with pytest.raises(InlayError, match="`ignore` hides it"):
        files.read("apps/c.yaml")


def test_what_flux_has_and_we_do_not_is_a_gap(repo, tmp_path):
    commit(tmp_path / "lib", {"l.yaml": ""})
    commit(repo)
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", tmp_path / "lib", "lib")
    recurse = {"recurseSubmodules": True}
    assert served(repo, recurse).below("lib") == served(repo, None).below("lib") == ["lib/l.yaml"]
    plain = served(repo, {})
    assert (plain.is_dir("lib"), plain.names_in("lib")) == (True, [])
    assert "recurseSubmodules" in plain.why_missing("lib/l.yaml")

    shutil.rmtree(repo / "lib")
    include = [{"repository": {"name": "one"}}, {"repository": {"name": "two"}, "toPath": "./t/o/"}]
    gaps = served(repo, {**recurse, "include": include}).gaps
    assert {g.path: g.filled_by_flux for g in gaps} == {"one": True, "t/o": True, "lib": False}
    assert served(repo, {}).gaps == served(repo, {**recurse, "sparseCheckout": ["app"]}).gaps == ()


def test_a_bucket_serves_the_keys_with_its_prefix(repo):
    files = served(write(repo, {".sourceignore": "x"}), {"prefix": "app/"}, "Bucket")
    assert (files.paths, files.directories) == ({"app/a.yaml"}, {".", "app"})


def test_only_the_fields_that_choose_files_tell_sources_apart():
    specs = [{"url": "a"}, {"url": "b", "ignore": ""}, {"ignore": "x"}, None]
    assert len({ServingSettings.of("GitRepository", spec) for spec in specs}) == 3
    with pytest.raises(InlayError, match="`sparseCheckout` must be a list, not a string"):
        ServingSettings.of("GitRepository", {"sparseCheckout": "apps"})
