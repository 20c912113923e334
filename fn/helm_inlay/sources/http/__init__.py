"""This package is the one HTTP layer, with its timeouts, retries, proxies and TLS.

`pool.py` sends every request. `client.py` adds what registries and chart repositories need, and
`../kube/` adds what clusters need.
"""
