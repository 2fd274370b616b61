"""The ways to measure an error."""
