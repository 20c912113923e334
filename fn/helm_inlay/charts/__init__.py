"""Find, fetch, render and judge charts."""
