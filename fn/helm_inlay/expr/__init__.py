"""Selecting and computing values: CEL, `${{ }}`, JSONPath and JSON Pointer."""
