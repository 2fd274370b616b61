"""What a declaration consists of.

In its texts, `name` is code, and `name()` is another verb. Each front end spells those in its own way.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from inspect import cleandoc, signature
from textwrap import fill
from typing import Any, NamedTuple, TypeVar

from spatialrisk.declarations import kinds
from spatialrisk.declarations.kinds import Kind

Function = TypeVar("Function", bound=Callable[..., Any])


def respelled(text: str, *, code: Callable[[str], str], verb: Callable[[str], str]) -> str:
    """`text`, with its pieces of code and its names of verbs as a front end writes them."""

    def spell(found: re.Match[str]) -> str:
        return verb(found[1].removesuffix("()")) if found[1].endswith("()") else code(found[1])

    return re.sub(r"`([^`]+)`", spell, text)


@dataclass(frozen=True)
class Option:
    name: str  # the keyword in Python and R
    kind: Kind
    label: str  # short enough for a dialog's field
    details: str = ""  # whole sentences, which follow the label in the help
    _: KW_ONLY
    default: Any = None
    required: bool = False
    choices: tuple[str, ...] = ()
    manual: str = ""  # the page that explains it
    spellings: tuple[str, ...] = ()  # of its flag, where the first is not its name
    off: str = ""  # the label of the flag `--no-NAME`, for a switch that is on by default
    flags: tuple[Option, ...] | None = None  # what a command takes in its place, if not the option itself
    advanced: bool = False
    parent: str | None = None  # the layer that a column is in, if not the first

    @property
    def flag(self) -> str:
        return self.spellings[0] if self.spellings else self.name.replace("_", "-")

    def in_shell(self) -> tuple[Option, ...]:
        if self.flags is not None:
            return self.flags
        if self.off:
            return (replace(self, label=self.off, details="", default=None, spellings=(f"no-{self.flag}",)),)
        return (self,)

    def help(self, forms: str, spell: Callable[[Any], str]) -> str:
        """`forms` says what a language may pass, and `spell` writes a value in that language."""
        sentences = [f"{self.label}."]
        if self.choices:
            sentences.append(f"Choose from {', '.join(map(spell, self.choices))}.")
        sentences.append(self.details)
        if self.default is not None:
            sentences.append(f"The default is {spell(self.default)}.")
        return " ".join(filter(None, [*sentences, forms]))


def _in_python(value: Any) -> str:
    return f'"{value}"' if isinstance(value, str) else repr(value)


def advanced(*options: Option) -> tuple[Option, ...]:
    return tuple(replace(option, advanced=True) for option in options)


def saving(kind: Kind, label: str, *, required: bool = False) -> tuple[Option, ...]:
    """The flags with which a command writes its result."""
    return (
        Option("out", kind, label, required=required),
        Option("overwrite", kinds.SWITCH, "Replace an earlier output"),
    )


@dataclass(frozen=True, kw_only=True)
class Verb:
    """A public function of Python and R."""

    name: str
    title: str
    description: str
    options: tuple[Option, ...]
    returns: str
    fields: Mapping[str, str] = field(default_factory=dict)  # of the result, or its columns
    see_also: str = ""
    r_name: str = ""  # without its prefix, where it differs
    r_class: str = ""  # none for a result that is a plain table or raster
    r_positional: tuple[str, ...]  # the arguments that R takes by position too

    @property
    def r_function(self) -> str:
        return f"sr_{self.r_name or self.name}"

    def documents(self, function: Function) -> Function:
        """Add the options' help to the docstring of `function`, ahead of what it returns."""
        options = {option.name: option for option in self.options}
        lines = ["Args:"]
        for name in signature(function).parameters:
            text = f"{name}: {options[name].help(options[name].kind.python, _in_python)}"
            lines.append(fill(text, 100, initial_indent=" " * 4, subsequent_indent=" " * 8))
        own = cleandoc(function.__doc__ or "")
        opening, *rest = re.split(r"\n\n(?=Returns:|Example:)", own, maxsplit=1)
        function.__doc__ = "\n\n".join([opening, "\n".join(lines), *rest])
        return function


class File(NamedTuple):
    """One that a command writes in its folder, and which QGIS then loads."""

    name: str
    style: str = ""  # the map or the field that colours it


@dataclass(frozen=True, kw_only=True)
class Command:
    """A command of the shell, and so an algorithm of QGIS."""

    name: str
    title: str
    description: str
    options: tuple[Option, ...]
    verb: Verb | None = None  # if it calls just one
    guidance: tuple[str, ...] = ()  # what its dialog says beside the fields, unless a job stands for it
    style: str | None = None  # the field that colours its output, if that is a single layer
    files: Mapping[str, File] = field(default_factory=dict)  # each by its output's id in QGIS
    numbers: Mapping[str, tuple[str | int, ...]] = field(default_factory=dict)  # their places in the JSON
    words: tuple[str, ...] = ()  # the keys of the JSON's texts that are outputs too

    @classmethod
    def of(cls, verb: Verb, name: str, *, adds: Iterable[Option], **dialog: Any) -> Command:
        """The command that takes the verb's options, and `adds` its own."""
        options = tuple(flag for option in (*verb.options, *adds) for flag in option.in_shell())
        return cls(
            name=name, title=verb.title, description=verb.description, options=options, verb=verb, **dialog
        )
