"""What a job found: the record, and the objects that users get."""
