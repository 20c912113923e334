"""What the follower does with an optional value whose kind the cluster does not serve."""

import pytest

from support.following import tenant_of

UNSERVED = {"apiVersion": "unserved.example.com/v1", "kind": "Policy"}


@pytest.fixture
def tenant(cluster, tmp_path):
    with tenant_of(cluster, tmp_path) as tenant:
        yield tenant


def test_it_is_no_failure_on_a_later_pass_either(tenant):
    tenant.install(tenant.following("may", UNSERVED, optional=True))
    tenant.once().ok()
    tenant.once().ok()
    assert tenant.values("may") == {}
    assert not tenant.events("may")


def test_a_value_that_it_had_stays(tenant):
    filled = {"data": {"values.yaml": "id: last\n"}}
    tenant.install(tenant.following("may", UNSERVED, optional=True) | filled)
    tenant.once().fails("serves no kind Policy")
    assert tenant.values("may") == {"id": "last"}
