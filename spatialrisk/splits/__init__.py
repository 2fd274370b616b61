"""Cross-validation folds and domain splits, on planar coordinates."""
