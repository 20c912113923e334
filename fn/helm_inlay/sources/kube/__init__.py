"""This package reads from a cluster's API server, with the same kubeconfig rules as kubectl."""
