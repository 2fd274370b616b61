"""Estimates of a map's error over its target, their intervals, and the verdict."""
