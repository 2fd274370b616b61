"""A record on disk: the results folder and its spreadsheets."""
