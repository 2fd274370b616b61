"""Input that can be read, but contradicts itself or is suspect."""
