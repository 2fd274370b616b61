"""What is known of each cell: its expected error, its interval or class set, and its applicability."""
