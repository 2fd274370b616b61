"""Coordinate systems, grids, and areas on the ground."""
