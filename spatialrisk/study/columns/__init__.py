"""What each column is for, and whether its values can be used."""
