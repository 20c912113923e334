"""These modules render a chart with the real Helm."""
