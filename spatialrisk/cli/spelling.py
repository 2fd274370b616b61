"""Messages name an option as a keyword, such as `task=`. The shell names it as a flag."""

from __future__ import annotations

import re

from spatialrisk.declarations import COMMANDS

# A keyword stands alone, or with a switch's value. So the user's own `area=3/plots.csv` is left as it is.
_KEYWORD = re.compile(r"(?<![^\s(])([a-z_]+)=(?:True|False)?(?=[\s.,;:)]|$)")


def in_flags(message: str) -> str:
    flags = {option.name: f"--{option.flag}" for command in COMMANDS.values() for option in command.options}
    flags |= {"path": "--out", "maps": "--maps", "target": "--predictors or --target"}
    return _KEYWORD.sub(lambda found: flags.get(found[1], found[0]), message)
