"""Each verb and each command, declared once. This package imports nothing heavy, so `--help` is instant.

The parser and the docstrings are made from these declarations as the package loads. `make generate` makes
the QGIS dialogs, R's functions and help pages, and the reference page from them.
"""

from spatialrisk.declarations import assessing, change, patterns, reading, sampling, species, weighting

_TOPICS = (assessing, sampling, change, species, weighting, patterns, reading)
VERBS = {verb.name: verb for topic in _TOPICS for verb in topic.VERBS}
COMMANDS = {command.name: command for topic in _TOPICS for command in topic.COMMANDS}
