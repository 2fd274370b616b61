"""How results are stored, drawn and put into words."""
