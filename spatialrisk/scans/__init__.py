"""Passes over a target, to count, read or write its cells."""
