"""The follower runs in a cluster, and fills the ConfigMaps of the values that have `follow: true`.

A watch only says that something may have changed. `follower.py` then queues the ConfigMap, and
`filling.py` reads the object afresh and writes the data.
"""
