"""The jobs that users run, each a few named steps over the layers below."""
