"""`HelmValues`: its types, their validation, and the specs of one run."""
