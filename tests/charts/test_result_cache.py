"""The cache of renders and analyses saves runs of the real Helm, and never changes an answer."""

import base64
import os
import shutil
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from helm_inlay.charts.render.clock import texts_read_the_clock
from helm_inlay.files.result_cache import ResultCache
from helm_inlay.model import limits
from helm_inlay.sources.flux import download_cache
from support.fleets import cluster_files, owner
from support.harness import commit, manifest, run, write
from support.programs import need

OWN = {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}
SETTINGS = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: {{ %s | quote }}\n"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata:\n  a: {{ %s | b64enc }}\n"
MARKER = "never-in-the-cache-7f3a"


class Repository:
    """It has one release of the chart beside it, and a `helm` that counts its renders."""

    def __init__(self, folder):
        need("helm")
        self.root, self.cache, self._bin = folder / "repo", folder / "cache", folder / "bin"
        self.use_helm("")

    def use(self, program, lines):
        """Put a script before the real program."""
        write(self._bin, {program: f'#!/bin/sh\n{lines}\nexec {shutil.which(program)} "$@"\n'})
        (self._bin / program).chmod(0o755)

    def use_helm(self, first_line):
        self.use("helm", f'{first_line}\n[ "$1" = version ] || echo >> {self._bin}/calls')

    def holds(self, template, values=None, **files):
        spec = {"interval": "1h", "chart": {"spec": {"chart": "chart", "sourceRef": OWN}}}
        spec["values"] = values or {}
        own = {
            "app/release.yaml": manifest(
                "helm.toolkit.fluxcd.io/v2", "HelmRelease", "a", spec=spec
            ),
            "chart/Chart.yaml": "apiVersion: v2\nname: c\nversion: 1.0.0\n",
            "chart/templates/a.yaml": template,
        }
        write(self.root, own | files)
        return self

    def run(self, command, *arguments, **env):
        """Returns the result, and sets `renders`."""
        write(self._bin, {"calls": ""})
        env |= {"PATH": f"{self._bin}:{os.environ['PATH']}", "HELM_INLAY_CACHE": self.cache}
        result = run("helm-inlay", command, "app", *arguments, cwd=self.root, env=env)
        self.renders = len((self._bin / "calls").read_text())
        return result

    def results(self):
        return sorted((self.cache / "results").iterdir())


@pytest.fixture
def repository(tmp_path):
    found = Repository(tmp_path).holds(SETTINGS % ".Values.size", {"size": 1, "szie": 2})
    commit(found.root)
    return found


def test_a_second_check_gives_the_same_findings_without_helm(repository):
    first = repository.run("check")
    assert (first.code, "szie" in first.out, repository.renders > 1) == (1, True, True)
    assert (repository.run("check"), repository.renders) == (first, 0)
    assert repository.run("check", HELM_INLAY_SHORTCUTS="off") == first
    assert repository.renders > 1


ALL = "list .Values.size .Values.more .Release.IsUpgrade .Capabilities.KubeVersion.Minor"
ALL += ' (.Capabilities.APIVersions.Has "a.example.com/v1") (.Files.Get "text") | toJson'
CHANGES = {
    "a value": ({"size": 2}, {}, []),
    "a value's type": ({"size": "1"}, {}, []),
    "a default": ({"size": 1}, {"chart/values.yaml": "more: 1"}, []),
    "a file": ({"size": 1}, {"chart/text": "new"}, []),
    "a subchart": (
        {"size": 1},
        {
            "chart/charts/s/Chart.yaml": "apiVersion: v2\nname: s\nversion: 1.0.0\n",
            "chart/charts/s/templates/a.yaml": SECRET % '"a"',
        },
        [],
    ),
    "an upgrade": ({"size": 1}, {}, ["--is-upgrade"]),
    "Kubernetes": ({"size": 1}, {}, ["--kube-version=1.21.0"]),
    "an API": ({"size": 1}, {}, ["--api-versions=a.example.com/v1"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_each_input_of_a_render_is_in_its_key(change, repository):
    values, files, options = CHANGES[change]
    before = repository.holds(SETTINGS % ALL, {"size": 1}).run("render").ok()
    after = repository.holds(SETTINGS % ALL, values, **files).run("render", *options).ok()
    assert after.out != before.out
    assert after == repository.run("render", *options, HELM_INLAY_SHORTCUTS="off")


def test_check_keeps_a_build_until_one_of_its_files_or_kustomize_changes(repository):
    def check_with(version):
        script = (
            f'[ "$1" != version ] || exec echo {version}\necho >> {repository.root}/../builds\n'
        )
        repository.use("kustomize", script)
        write(repository.root.parent, {"builds": ""})
        return repository.run("check").code, len((repository.root.parent / "builds").read_text())

    cluster = cluster_files(owner("app", "./app"))
    commit(repository.root, cluster)
    assert [check_with("v5.0.0") for _ in range(2)] == [(1, 2), (1, 0)]
    assert check_with("v5.0.1") == (1, 2)
    repository.holds(SETTINGS % ".Values.size", {"size": 1})
    assert check_with("v5.0.1") == (0, 1)
    assert [check_with("devel") for _ in range(2)] == [(0, 2)] * 2


def test_a_text_for_tpl_is_in_the_key_of_the_analysis(repository):
    template = SETTINGS % 'ternary (tpl .Values.text .) "" false'
    for text, code in (("{{ .Values.other }}", 1), ("{{ .Values.size }}", 0)):
        assert repository.holds(template, {"text": text, "size": 1}).run("check").code == code


def test_another_helm_renders_again(repository):
    repository.run("render").ok()
    repository.use_helm('[ "$1" != version ] || exec echo v4.99.0')
    assert (repository.run("render").code, repository.renders) == (0, 1)


def test_a_failure_of_the_machine_is_not_kept(repository):
    repository.use_helm('[ "$1" = version ] || { echo "Error: no space left" >&2; exit 1; }')
    repository.run("render").fails("no space left")
    repository.use_helm("")
    repository.run("render").ok()


def test_what_is_random_stays_random_and_is_no_change(repository):
    template = SETTINGS % ".Values.size" + "  b: {{ randAlphaNum 20 | quote }}\n"
    commit(repository.holds(template, {"size": 1}).root)
    for size in (2, 3, 3):
        said = repository.holds(template, {"size": size}).run("diff", "--charts").out
        assert ("data.a" in said, "data.b" in said) == (True, False)
    assert repository.renders == 0


@pytest.mark.parametrize(
    ("template", "values"),
    [("now | unixEpoch", {}), ("tpl .Values.text .", {"text": '{{ date "150405" "" }}'})],
)
def test_a_chart_that_reads_the_clock_is_rendered_each_time(template, values, repository):
    repository.holds(SETTINGS % template, values).run("render").ok()
    assert (repository.run("render").code, repository.renders) == (0, 1)


@pytest.mark.parametrize(
    ("text", "reads"),
    [
        ("{{ now }}", True),
        ('{{ printf "}} %s" (now) }}', True),
        ('{{- dict "at"\n  now -}}', True),
        ('{{ tpl "{{ printf \\"%s\\" now }}" . }}', True),
        ('{{ tpl (printf "{{ %s }}" "now") . }}', True),
        ("now | unixEpoch", True),
        ('date "2006" ""', True),
        ("now-1h", False),
        ("out of date, for now", False),
        ("{{ ago .Values.since }}", True),
        ('{{ toDate "2006" .Values.year }}', True),
        ("now {{ .Values.now }} {{ $date }} {{ known }} date", False),
        ("{{/* Do it now. */}}", False),
        ('{{ fail "it is now out of date" }}', False),
        ('{{ `{"from": "now-1h", "legend": "{{ pod }}"}` }}', False),
    ],
)
def test_only_a_call_of_a_function_reads_the_clock(text, reads):
    assert texts_read_the_clock([text]) == reads


@pytest.mark.parametrize(
    "keys",
    [
        'keys .Values.m | join ""',
        '.Values.m | keys | join ""',
        'join "" (keys (dict "a" ")" "b" "|") (omit .Values.m "a" "b"))',
        'join "" (keys (omit .Values.m (first (keys (dict "keys" 1)))))',
        '$x := keys .Values.m -}} {{ join "" $x',
        '/* keys "( */}}{{ join "" (keys .Values.m)',
    ],
)
def test_the_keys_of_a_map_come_in_one_order(keys, repository):
    letters = "abcdefghijklmnop"
    repository.holds(
        SETTINGS.replace("{{ %s", "{{%s") % keys, {"m": dict.fromkeys(letters[::-1], 1)}
    )
    assert repository.run("render").ok().objects[0]["data"] == {"a": letters}


def test_no_password_can_be_read_from_the_cache(repository):
    template = SECRET % ".Values.password" + "---\n" + SETTINGS % "tpl .Values.text ."
    repository.holds(template, {"password": MARKER, "text": f"{{{{ .Values.{'x' * 9} }}}}{MARKER}"})
    assert (repository.run("check").code, repository.run("render").code) == (0, 0)
    for file in repository.results():
        forms = [content := file.read_bytes()]
        for start in range(len(content)):
            with suppress(zlib.error):
                forms.append(zlib.decompressobj().decompress(content[start:]))
        for secret in (MARKER.encode(), base64.b64encode(MARKER.encode()), b"x" * 9):
            assert not any(secret in form for form in forms)


def test_a_password_that_was_made_up_and_shown_is_never_given_again(repository):
    repository.holds(SECRET % "randAlphaNum 20")
    assert len({repository.run("render", "--plain-secrets").ok().out for _ in range(2)}) == 2


DAMAGES = {
    "empty": lambda content, other: b"",
    "cut short": lambda content, other: content[:-1],
    "one bit": lambda content, other: content[:20] + bytes([content[20] ^ 1]) + content[21:],
    "another's": lambda content, other: other,
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_results_are_worked_out_again(damage, repository):
    first, files = repository.run("check"), repository.results()
    contents = [file.read_bytes() for file in files]
    for number, file in enumerate(files):
        file.write_bytes(DAMAGES[damage](contents[number], contents[number - 1]))
    assert repository.run("check") == first
    assert (repository.run("check"), repository.renders) == (first, 0)


def test_a_cache_that_cannot_be_written_changes_nothing(repository):
    first = repository.run("check")
    shutil.rmtree(repository.cache)
    repository.cache.write_text("a file")
    assert repository.run("check") == first


def test_parallel_runs_share_an_empty_cache(repository):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(repository.run, ["check"] * 4))
    assert results == [repository.run("check", HELM_INLAY_SHORTCUTS="off")] * 4


def age(folder, seconds):
    for entry in folder.iterdir():
        os.utime(entry, (then := entry.stat().st_mtime - seconds, then))


def test_the_results_that_were_longest_unused_go_first(tmp_path, monkeypatch):
    monkeypatch.setenv("HELM_INLAY_CACHE", str(tmp_path))
    monkeypatch.setattr(limits, "RESULT_CACHE_BYTES", 3 * 4096)
    cache = ResultCache(is_on=True)
    write(tmp_path, {"results/notes.txt": "the user's"})
    for name in "abcda":
        cache.answer([name], lambda: "old")
        age(tmp_path / "results", 10)
    cache.trim()
    assert [cache.answer([name], lambda: "new") for name in "abcd"] == ["old", "new", "old", "old"]
    assert (tmp_path / "results/notes.txt").exists()


def test_a_new_download_removes_only_ours_that_were_long_unused(tmp_path, monkeypatch):
    monkeypatch.setenv("HELM_INLAY_CACHE", str(tmp_path))

    def download(folder):
        write(folder, {"a": str(time.time())})
        return {}

    used, unused, new = (download_cache.Revision(name, download) for name in "abc")
    for revision in (used, unused):
        download_cache.fetched(revision)
        download_cache.remember(revision.id, revision.key)
    write(tmp_path, {"notes.txt": "the user's"})
    age(tmp_path, 61 * 24 * 3600)
    assert download_cache.find(download_cache.recall(used.id))

    download_cache.fetched(new)

    assert [bool(download_cache.find(one.key)) for one in (used, unused)] == [True, False]
    assert [download_cache.recall(one.id) for one in (used, unused)] == [used.key, None]
    assert (tmp_path / "notes.txt").exists()
