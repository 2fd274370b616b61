"""The last steps of an assessment: from its estimates to its record."""
