"""What it takes to copy and fit the models of other libraries."""
