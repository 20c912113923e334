"""This package holds the small languages: CEL, `${{ }}`, JSONPath, JSON Pointer, Go templates."""
