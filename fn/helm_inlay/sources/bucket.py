"""Bucket, over the S3 protocol and with the user's AWS credentials."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import botocore.config
import botocore.exceptions
import botocore.session
import urllib3

from helm_inlay.model.data import Data, Map, to_json
from helm_inlay.model.errors import InlayError
from helm_inlay.sources import network
from helm_inlay.sources.remote import Revision, Unpacker, text_field

_WORKERS = 8


def resolve(spec: Map) -> Revision:
    provider = text_field(spec, "provider") or "generic"
    if provider not in ("generic", "aws"):
        raise InlayError(
            f"the provider {provider} is not supported",
            remedy="use its S3 endpoint with `provider: generic`",
        )
    bucket, endpoint = (
        text_field(spec, name, required=True) for name in ("bucketName", "endpoint")
    )
    with _as_inlay_errors():
        client = _connect(spec, endpoint, provider)
        pages = client.get_paginator("list_objects_v2").paginate(
            Bucket=bucket, Prefix=text_field(spec, "prefix")
        )
        files = {
            o["Key"]: o["ETag"]
            for page in pages
            for o in page.get("Contents", [])
            if not o["Key"].endswith("/")
        }

    def download(folder: Path) -> None:
        unpacker = Unpacker(folder)

        def download_one(key: str) -> None:
            reply = client.get_object(Bucket=bucket, Key=key, IfMatch=files[key])
            unpacker.write(key, reply["ContentLength"], reply["Body"])

        with _as_inlay_errors(), ThreadPoolExecutor(_WORKERS) as pool:
            list(pool.map(download_one, files))

    return Revision(f"bucket {to_json([endpoint, bucket, files])}", download)


def _connect(spec: Map, endpoint: str, provider: str) -> Data:
    session = botocore.session.get_session()
    if provider == "generic":  # only AWS's own machines have a role to look up
        session.get_component("credential_provider").remove("iam-role")
    config = botocore.config.Config(
        connect_timeout=network.timeout(),
        read_timeout=network.timeout(),
        retries={"total_max_attempts": network.RETRIES, "mode": "standard"},
        signature_version=None if session.get_credentials() else botocore.UNSIGNED,
    )
    url = (
        endpoint
        if "://" in endpoint
        else f"{'http' if spec.get('insecure') else 'https'}://{endpoint}"
    )
    region = text_field(spec, "region") or session.get_config_variable("region") or "us-east-1"
    return session.create_client("s3", region, endpoint_url=url, config=config)


@contextmanager
def _as_inlay_errors() -> Iterator[None]:
    try:
        yield
    except (
        botocore.exceptions.BotoCoreError,
        botocore.exceptions.ClientError,
        urllib3.exceptions.HTTPError,
        ValueError,
    ) as error:
        raise InlayError(f"{error}", remedy="check the endpoint and your AWS credentials") from None
