"""These modules find the values that a chart refuses or ignores."""
