"""How clustered a point pattern is."""
