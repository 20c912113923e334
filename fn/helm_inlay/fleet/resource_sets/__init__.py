"""These modules work out the objects that flux-operator makes of a ResourceSet."""
