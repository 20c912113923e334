"""These modules find and fetch the chart that Flux would install."""
