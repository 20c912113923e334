"""These modules tell, without a cluster, what the API server would refuse in an object."""
