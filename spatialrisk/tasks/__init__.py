"""All that depends on what kind of thing the label is. Each task has a folder, and `base` the contract."""
