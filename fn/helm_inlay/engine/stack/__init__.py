"""One ordered stack of values for each release."""
