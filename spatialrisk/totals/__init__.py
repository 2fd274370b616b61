"""Means, class shares and totals, over the target and its zones."""
