"""This runs `helm template` on copies, without the user's clusters, plugins and settings.

Renders are kept in the result cache. Callers render a release twice to see what is random, so the
second render of the same input in one run is a result of its own.
"""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.render.chart_copy import ChartCopy
from helm_inlay.charts.render.clock import chart_reads_the_clock, texts_read_the_clock
from helm_inlay.charts.render.install import Install
from helm_inlay.charts.render.quoted_secrets import REFUSED_BY_SCHEMA, without_secrets
from helm_inlay.files.janitor import Janitor
from helm_inlay.files.result_cache import ResultCache
from helm_inlay.model import limits
from helm_inlay.model.data import Data, Map, strings
from helm_inlay.model.errors import InlayError
from helm_inlay.model.once import Once
from helm_inlay.yamlio.dump import dump

_NEEDED = "install Helm 3.19 or later: https://helm.sh/docs/intro/install"
_SOURCE = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)
_BLAMES_THE_CHART = re.compile(rf"^{REFUSED_BY_SCHEMA}|/templates/")
_CRD_FILE = re.compile(r"[^/]+(/charts/[^/]+)*/crds/")


@dataclass(frozen=True)
class Capabilities:
    """These are what Helm is told about the cluster, and a chart sees as `.Capabilities`."""

    kube_version: str = ""
    api_versions: tuple[str, ...] = ()


@dataclass(frozen=True)
class HelmOutput:
    """One run of Helm gives the manifests as `text`, or its error message if it fails.

    `crds` has the files of `crds/`, if they were asked for.
    """

    succeeded: bool
    text: str
    crds: str = field(default="", compare=False)


class Helm:
    """This runs the `helm` program. `folder` is a scratch directory, which `close` removes."""

    def __init__(self, folder: Path, results: ResultCache) -> None:
        self._program = find_helm()
        self._folder = folder
        self.results = results
        self._times_asked: dict[str, Iterator[int]] = {}
        self._once = Once()
        home = folder / "home"
        home.mkdir()
        (home / "kubeconfig").touch()
        # The other variables stay, since `helm` may be the shim of a version manager.
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("HELM_", "KUBE"))}
        self._environment = {
            # A render is short, so collecting garbage only pays once it has used much memory.
            "GOGC": "off",
            "GOMEMLIMIT": "256MiB",
            **kept,
            **{f"HELM_{kind}_HOME": str(home) for kind in ("CACHE", "CONFIG", "DATA")},
            "HELM_NO_PLUGINS": "1",
            "KUBECONFIG": str(home / "kubeconfig"),
        }
        self._janitor = Janitor(str(folder))

    def close(self) -> None:
        """End the renders that are still running."""
        self._janitor.clean_up()

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._folder))

    def version(self) -> str:
        """Return Helm's version, such as `4.2.0`."""
        return re.split(r"[+\s]", self._whole_version())[0].removeprefix("v")

    def template(self, name: str, chart: ChartCopy, options: list[str], values: Map) -> HelmOutput:
        text = dump(values)

        def run() -> list[Data]:
            return list(vars(self._run(name, chart.write(), options, text)).values())

        def is_lasting(result: list[Data]) -> bool:
            return self._is_lasting(HelmOutput(*result), chart.chart, values)

        question: list[Data] = [
            "render",
            self._whole_version(),
            chart.identity,
            name,
            options,
            text,
        ]
        number = next(self._times_asked.setdefault(repr(question), count()))
        output = HelmOutput(*self.results.answer([*question, number], run, is_lasting))
        return (
            output if output.succeeded else HelmOutput(False, without_secrets(output.text, values))
        )

    def _is_lasting(self, output: HelmOutput, chart: Chart, values: Map) -> bool:
        """Whether Helm would say the same on another day. A failure may be the machine's."""
        is_about_chart = output.succeeded or _BLAMES_THE_CHART.search(output.text)
        return (
            bool(is_about_chart and self.version())
            and str(self._folder) not in output.text
            and not self.may_read_the_clock(chart, values)
        )

    def may_read_the_clock(self, chart: Chart, values: Map) -> bool:
        in_chart = self._once.answer(chart.digest, lambda: chart_reads_the_clock(chart))
        return in_chart or texts_read_the_clock(strings(values))

    def _whole_version(self) -> str:
        """Return Helm's whole version and its commit, or an empty text if it does not say."""

        def ask() -> str:
            command = [self._program, "version", "--template={{.Version}} {{.GitCommit}}"]
            try:
                said = subprocess.run(command, capture_output=True, env=self._environment)
            except OSError as error:
                raise _cannot_be_run(error) from None
            return "" if said.returncode else said.stdout.decode(errors="replace").strip()

        return self._once.answer("version", ask)

    def _run(self, name: str, chart: Path, options: list[str], values: str) -> HelmOutput:
        try:
            with (
                subprocess.Popen(
                    [self._program, "template", "--values=-", *options, "--", name, chart],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE,
                    env=self._environment,
                ) as helm,
                self._janitor.watching(helm),
            ):
                output, errors = helm.communicate(values.encode(), limits.HELM_SECONDS)
        except subprocess.TimeoutExpired:
            raise InlayError(f"helm template took over {limits.HELM_SECONDS:.0f} s") from None
        except OSError as error:
            raise _cannot_be_run(error) from None
        if helm.returncode == 0:
            return _with_crds_apart(output.decode(errors="replace"))
        _, has_error, said = f"\n{errors.decode(errors='replace')}".partition("\nError: ")
        if helm.returncode != 1 or not has_error:
            raise InlayError(f"helm template ended with status {helm.returncode}")
        if said.startswith("unknown flag"):
            raise InlayError("this helm is too old", remedy=_NEEDED)
        if said.startswith("invalid kube version"):
            raise InlayError("Helm cannot read --kube-version", remedy="write it like 1.33.0")
        return HelmOutput(False, said.partition("\nUse --debug flag")[0].strip())


@dataclass(frozen=True)
class Renderer:
    """A renderer renders one release, with any variant of its values."""

    helm: Helm
    chart: ChartCopy
    install: Install
    offered: Capabilities

    def __call__(
        self, values: Map, *, validate: bool = False, with_crds: bool = False
    ) -> HelmOutput:
        kube_version = self.offered.kube_version
        options = [f"--namespace={self.install.namespace}"]
        options += [f"--api-versions={version}" for version in self.offered.api_versions]
        options += [f"--kube-version={kube_version}"] if kube_version else []
        options += [] if validate else ["--skip-schema-validation"]
        options += ["--is-upgrade"] if self.install.is_upgrade else []
        options += ["--include-crds"] if with_crds else []
        return self.helm.template(self.install.name, self.chart, options, values)


def by_template(output: str) -> list[tuple[str, str]]:
    """Cut Helm's output into its documents, each with the name of the file that it comes from."""
    parts = _SOURCE.split(output)
    return list(zip(parts[1::2], parts[2::2], strict=True))


def is_crd_file(name: str) -> bool:
    """Whether a file is in `crds/` of the chart or of a subchart, and so is no template."""
    return bool(_CRD_FILE.match(name))


def _with_crds_apart(output: str) -> HelmOutput:
    """Helm prints the files of `crds/` before all templates."""
    templates = (found for found in _SOURCE.finditer(output) if not is_crd_file(found[1]))
    start = next((found.start() for found in templates), len(output))
    return HelmOutput(True, output[start:], output[:start])


def _cannot_be_run(error: OSError) -> InlayError:
    return InlayError(f"helm cannot be run: {error.strerror}", remedy=_NEEDED)


def find_helm() -> str:
    if program := shutil.which("helm"):
        return program
    raise InlayError("helm is not on PATH, and charts are judged with it", remedy=_NEEDED)
