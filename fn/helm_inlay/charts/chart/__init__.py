"""These modules hold a Helm chart in memory, with its defaults and its schemas."""
