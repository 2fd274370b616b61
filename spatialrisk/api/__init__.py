"""The public verbs, each a few named steps over the layers below."""
