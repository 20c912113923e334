"""The releases of a directory whose charts are in the cache, written out for plain Helm."""

import subprocess

from helm_inlay.charts.chart.chart import Chart
from helm_inlay.charts.chart.schemas import Schemas
from helm_inlay.charts.check.chart_jobs import ChartJobs
from helm_inlay.charts.check.release_install import install_of, reason_to_leave_out
from helm_inlay.charts.fetch.fetcher import Fetcher
from helm_inlay.charts.fetch.locate import Locator
from helm_inlay.charts.render.chart_copy import ChartCopy
from helm_inlay.charts.render.helm import Capabilities
from helm_inlay.engine.options import Options
from helm_inlay.files.result_cache import ResultCache
from helm_inlay.fleet.paths.builds import Builds
from helm_inlay.views.selection import Request, Selection
from helm_inlay.yamlio.dump import dump


def _quiet(*_):
    pass


class CachedReleases:
    """`all` has each release's chart and install, and `by_name` each one's chart.

    `count` includes the releases whose charts are not there.
    """

    def __init__(self, directory, scratch):
        self.fetcher = Fetcher(offline=True)
        locator = Locator(self.fetcher, is_trusted=False)
        with (
            Builds(Options({})) as builds,
            ChartJobs(locator, Capabilities(), ResultCache(is_on=False), _quiet, _quiet) as jobs,
        ):
            views = Selection.of(Request(str(directory), [], []), builds).built_releases().views
            self.count = len(views)
            views = [view for view in views if not reason_to_leave_out(view)]
            found = zip(views, jobs.charts(views), strict=True)
            charts = {view: chart for view, chart in found if isinstance(chart, Chart)}
            self.all = [(chart, install_of(view)) for view, chart in charts.items()]
        self.by_name = {view.id: chart for view, chart in charts.items()}
        self._folders = {}
        for digest, chart in {chart.digest: chart for chart, _ in self.all}.items():
            (scratch / digest).mkdir(parents=True)
            schemas = Schemas(chart, scratch / digest, self.fetcher.document)
            copy = ChartCopy(chart, scratch / digest / "chart", schemas, any_kubernetes=False)
            self._folders[digest] = copy.write()

    def folder_of(self, chart):
        return self._folders[chart.digest]

    def command(self, chart, install, values_file):
        folder = str(self.folder_of(chart))
        return ["helm", "template", install.name, folder, f"--values={values_file}"]

    def template(self, chart, install, values):
        command = self.command(chart, install, "-")
        return subprocess.run(command, input=dump(values), capture_output=True, text=True)
