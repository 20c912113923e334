"""A Bucket's endpoint gets requests that are signed with the user's AWS credentials.

This module tells whether it is Amazon's own, and needs no AWS library to do so.
"""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from helm_inlay.model.data import Map

REGION = r"[a-z]{2}(?:-[a-z]+)+-\d+"
# Other hosts under amazonaws.com, such as those of EC2 and API Gateway, can be anyone's server.
_S3_HOST = rf"s3(?:-fips)?(?:[.-](?:dualstack\.)?{REGION})?\.amazonaws\.com(?:\.cn)?"


def url_of(spec: Map) -> str:
    endpoint = str(spec.get("endpoint"))
    scheme = "http" if spec.get("insecure") else "https"
    return endpoint if "://" in endpoint else f"{scheme}://{endpoint}"


def is_amazon_s3(spec: Map) -> bool:
    """Whether the endpoint is a host of Amazon S3 over TLS, with no user, path or other port."""
    url = url_of(spec)
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        return False
    is_only_host = url.lower().removesuffix("/").removesuffix(":443") == f"https://{host}"
    return is_only_host and bool(re.fullmatch(_S3_HOST, host))
