"""This is what the commands share: progress, coverage, colour and Markdown."""
