"""Clusters add kinds to the CRDs of Alert and Receiver, so the shipped lists do not judge."""

import pytest

from helm_inlay.charts.validate.catalog import Catalog
from support.harness import manifest

GROUP = "notification.toolkit.fluxcd.io"


def alert(kind, **more):
    spec = {"providerRef": {"name": "a"}, "eventSources": [{"kind": kind, "name": "*"}], **more}
    return manifest(f"{GROUP}/v1beta3", "Alert", "a", "apps", spec=spec)


def refused(data):
    return [each.path for each in Catalog().violations(data, [])]


@pytest.mark.parametrize("kind", ["FluxInstance", "Terraform"])
def test_a_kind_that_the_cluster_may_have_added_is_not_refused(kind):
    spec = {
        "type": "github",
        "secretRef": {"name": "a"},
        "resources": [{"kind": kind, "name": "a"}],
    }
    assert refused(manifest(f"{GROUP}/v1", "Receiver", "a", "apps", spec=spec)) == []
    assert refused(alert(kind)) == []


def test_other_choices_are_still_judged():
    assert refused(alert("Terraform", eventSeverity="loud")) == [("spec", "eventSeverity")]
