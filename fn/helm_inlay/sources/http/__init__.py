"""This is the one HTTP layer, with its timeouts, proxies and TLS."""
