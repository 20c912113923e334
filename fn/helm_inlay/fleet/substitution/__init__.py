"""Flux's variables, and its substitution of them."""
