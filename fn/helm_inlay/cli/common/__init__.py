"""The commands share these modules for starting builds and for printing their answers."""
