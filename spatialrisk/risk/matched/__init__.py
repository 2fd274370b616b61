"""The default estimator, `auto`, and its parts."""
