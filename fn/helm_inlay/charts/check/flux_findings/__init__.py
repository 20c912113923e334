"""This package finds what Flux itself would refuse or wait for forever: `flux` findings."""
