"""These modules give the finding `invalid`: the API server would refuse or drop a field."""
