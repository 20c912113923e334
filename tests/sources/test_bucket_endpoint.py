"""Without a flag, the views send AWS credentials to Amazon S3 alone."""

import pytest

from helm_inlay.sources.flux.bucket_endpoint import is_amazon_s3
from support import chart_servers
from support.flux_sources import layer, source
from support.harness import commit, helm_values, release, run, write

MADE_UP = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "MADEUP",
    "AWS_SECRET_ACCESS_KEY": "made-up",
}


@pytest.mark.parametrize(
    ("endpoint", "expected"),
    [
        ("s3.amazonaws.com", True),
        ("https://s3.eu-west-2.amazonaws.com:443/", True),
        ("s3.dualstack.us-gov-west-1.amazonaws.com", True),
        ("s3.cn-north-1.amazonaws.com.cn", True),
        ("http://s3.amazonaws.com", False),
        ("s3.amazonaws.com:8443", False),
        ("s3.amazonaws.com.example.com", False),
        ("s3.amazonaws.com@example.com", False),
        ("example.com/s3.amazonaws.com", False),
        ("example.com\\@s3.amazonaws.com", False),
        ("example.execute-api.us-east-1.amazonaws.com", False),
        ("s3.us-east-1.elb.amazonaws.com", False),
        ("localhost:9000", False),
        ("[", False),
    ],
)
def test_only_a_host_of_s3_counts(endpoint, expected):
    assert is_amazon_s3({"endpoint": endpoint}) == expected


def files(**spec):
    bucket = source("Bucket", bucketName="values", insecure=True, **spec)
    return {
        "kustomization.yaml": {"resources": ["all.yaml"], "transformers": ["inlay.yaml"]},
        "all.yaml": [release(), bucket],
        "inlay.yaml": helm_values(layers=[layer(bucket)]),
    }


@pytest.mark.parametrize(
    ("suffix", "more"), [("/s3.amazonaws.com", {}), ("", {"url": "s3.amazonaws.com"})]
)
def test_an_endpoint_that_only_mentions_amazon_is_not_asked(suffix, more, tmp_path):
    with chart_servers.site(write(tmp_path / "site", {"empty": ""})) as site:
        commit(tmp_path / "repo", files(endpoint=site.url + suffix, **more))
        shown = run("helm-inlay", "explain", cwd=tmp_path / "repo", env=MADE_UP).ok().out
        assert "would be sent your AWS credentials" in shown
        assert not site.paths
