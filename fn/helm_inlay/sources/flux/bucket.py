"""This module fetches a Bucket, over the S3 protocol and with the user's AWS credentials."""

from __future__ import annotations

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import botocore.config
import botocore.exceptions
import botocore.session
import urllib3

from helm_inlay.files.archive import Unpacker
from helm_inlay.files.sourceignore import IGNORE_FILE, Ignores
from helm_inlay.model import limits
from helm_inlay.model.data import Data, Map, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.sources.flux.bucket_endpoint import REGION, url_of
from helm_inlay.sources.flux.download_cache import Revision
from helm_inlay.sources.flux.source_spec import text_field
from helm_inlay.sources.http import network
from helm_inlay.sources.http.reachable import ReachableServers

_WORKERS = 8
_REMEDY = "check the endpoint and your AWS credentials"
_AMAZON = rf"(?:https://)?s3(?:[.-](?:dualstack\.)?({REGION}))?\.amazonaws\.com"


def resolve(spec: Map, reach: ReachableServers) -> Revision:
    """List the bucket. An ignored file is not downloaded, and its changes make no new revision."""
    provider = text_field(spec, "provider") or "generic"
    if provider not in ("generic", "aws"):
        raise InlayError(
            f"the provider {provider} is not supported",
            remedy="use its S3 endpoint with `provider: generic`",
        )
    bucket, endpoint = (
        text_field(spec, name, required=True) for name in ("bucketName", "endpoint")
    )
    with reach.visit(f"s3 {endpoint}"), _as_inlay_errors():
        client = _connect(spec, endpoint, provider)
        ignore_files = _ignore_files(client, bucket)
        ignores = Ignores("Bucket", ignore_files, text_field(spec, "ignore"))
        pages = client.get_paginator("list_objects_v2").paginate(
            Bucket=bucket, Prefix=text_field(spec, "prefix")
        )
        files = {
            o["Key"]: o["ETag"]
            for page in pages
            for o in page.get("Contents", [])
            if not (o["Key"].endswith("/") or o["Key"] == IGNORE_FILE or ignores.hides(o["Key"]))
        }

    def download(folder: Path) -> Map:
        unpacker = Unpacker(folder)

        def download_one(key: str) -> None:
            reply = client.get_object(Bucket=bucket, Key=key, IfMatch=files[key])
            unpacker.write(key, reply["ContentLength"], reply["Body"])

        with _as_inlay_errors(), ThreadPoolExecutor(_WORKERS) as pool:
            list(pool.map(download_one, files))
        return {"ignoreFiles": ignore_files}

    return Revision(f"bucket {to_json([endpoint, bucket, files, ignore_files])}", download)


def _ignore_files(client: Data, bucket: str) -> dict[str, str]:
    """Flux reads the `.sourceignore` at the top of the bucket, whatever the prefix."""
    try:
        body = client.get_object(Bucket=bucket, Key=IGNORE_FILE)["Body"]
    except client.exceptions.NoSuchKey:
        return {}
    except botocore.exceptions.ClientError as error:
        raise InlayError(f"{IGNORE_FILE}, which Flux reads too: {error}", remedy=_REMEDY) from None
    return {".": body.read(limits.FILE_BYTES).decode(errors="replace")}


def _connect(spec: Map, endpoint: str, provider: str) -> Data:
    session = botocore.session.get_session()
    if provider == "generic":  # Only AWS's own machines have a role to look up.
        session.get_component("credential_provider").remove("iam-role")
    config = botocore.config.Config(
        connect_timeout=network.timeout(),
        read_timeout=network.timeout(),
        retries={"total_max_attempts": network.RETRIES, "mode": "standard"},
        signature_version=None if session.get_credentials() else botocore.UNSIGNED,
        ignore_configured_endpoint_urls=True,
    )
    url = url_of(spec)
    # Flux's client takes any of Amazon's hosts to mean the one of the bucket's region.
    amazon = re.fullmatch(_AMAZON, endpoint)
    region = text_field(spec, "region") or (amazon and amazon[1])
    region = region or session.get_config_variable("region") or "us-east-1"
    return session.create_client("s3", region, endpoint_url=None if amazon else url, config=config)


@contextmanager
def _as_inlay_errors() -> Iterator[None]:
    try:
        yield
    except (botocore.exceptions.ConnectionError, botocore.exceptions.ReadTimeoutError) as error:
        raise network.UnreachableError(f"{error}", remedy=network.CHECK_CONNECTION) from None
    except (
        botocore.exceptions.BotoCoreError,
        botocore.exceptions.ClientError,
        urllib3.exceptions.HTTPError,
        ValueError,
    ) as error:
        raise InlayError(f"{error}", remedy=_REMEDY) from None
