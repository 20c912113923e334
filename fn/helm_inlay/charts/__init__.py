"""These packages fetch a release's chart, render it with Helm, and check the values against it."""
