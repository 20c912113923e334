"""This package decodes and validates HelmValues specs, and the layers written on a release."""
