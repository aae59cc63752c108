"""The mathematics, on plain floats and arrays."""
