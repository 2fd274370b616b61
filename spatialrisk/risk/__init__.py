"""Losses at the samples, corrected for the shift to the target."""
