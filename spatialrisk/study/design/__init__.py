"""How the samples were drawn, and which of them are one point or one unit."""
