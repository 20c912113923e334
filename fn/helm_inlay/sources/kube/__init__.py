"""Reaching an API server as kubectl does: its address, TLS, proxies and credentials."""
