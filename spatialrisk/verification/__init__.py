"""A labelled probability sample, joined with the estimate that it checks."""
