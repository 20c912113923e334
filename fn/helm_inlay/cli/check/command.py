"""`helm-inlay check` finds what a chart, the API server or Flux would refuse or ignore."""

from __future__ import annotations

from argparse import Namespace

from helm_inlay.charts.check.checker import Checker, Report
from helm_inlay.cli.check.formats import (
    finding_as_json,
    markdown,
    print_github,
    print_text,
    say_unchecked,
    unchecked_as_json,
)
from helm_inlay.cli.check.pre_commit import revision_for_hook
from helm_inlay.cli.common.builds import builds_for, options_of
from helm_inlay.cli.common.charts import chart_jobs_for
from helm_inlay.cli.common.console import progress_line
from helm_inlay.cli.common.coverage import Coverage, request_of
from helm_inlay.cli.common.terminal import Terminal, print_json
from helm_inlay.files.root import root_of
from helm_inlay.views.diff.compare import compare
from helm_inlay.views.selection import Selection


def run(arguments: Namespace) -> int:
    if arguments.pre_commit:
        arguments.against = revision_for_hook(arguments.directory)
    report, coverage = _checked(arguments)
    coverage = coverage._replace(unseen=[*coverage.unseen, *report.unseen])
    if not report.findings:
        coverage.require_releases(arguments.directory)
    if arguments.output == "json":
        print_json(
            {
                **({"against": arguments.against} if arguments.against else {}),
                "findings": list(map(finding_as_json, report.findings)),
                "unchecked": list(map(unchecked_as_json, report.unchecked)),
                "coverage": coverage.as_json(),
            }
        )
    elif arguments.output == "markdown":
        print(markdown(report, arguments.against, coverage), end="")
    elif arguments.output == "github":
        print_github(report, coverage, root_of(arguments.directory))
    else:
        print_text(report, arguments.against, coverage, Terminal())
    say_unchecked(report.unchecked, coverage)
    coverage.report()
    has_failed = coverage.errors or any(each.is_error for each in report.unchecked)
    return 2 if has_failed else int(bool(report.findings))


def _checked(arguments: Namespace) -> tuple[Report, Coverage]:
    request = request_of(arguments)
    with chart_jobs_for(arguments) as jobs:
        checker = Checker(jobs, request)
        if arguments.against:
            options = options_of(arguments, results=jobs.results)
            with (
                progress_line() as progress,
                compare(request, arguments.against, options, progress) as changes,
            ):
                coverage = Coverage(
                    changes.releases, changes.clusters, changes.unseen, changes.errors
                )
                return checker.check_changes(changes), coverage
        with builds_for(arguments, results=jobs.results) as builds:
            selection = Selection.of(request, builds)
            built_releases = selection.built_releases()
            coverage = Coverage(
                len(built_releases.views),
                built_releases.clusters,
                built_releases.unseen,
                built_releases.errors,
            )
            return checker.check(selection, built_releases.views), coverage
