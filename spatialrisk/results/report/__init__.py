"""A record in words and pictures."""
