"""These are Flux's post-build variables, and its substitution of them."""
