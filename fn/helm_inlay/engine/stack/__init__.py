"""This package puts each release's references, layers and own values into one ordered stack."""
