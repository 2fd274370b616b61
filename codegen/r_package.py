"""R's function and help page for each verb. A page's example is the file of its name in `r/examples`."""

import json
import re
from pathlib import Path
from textwrap import fill
from typing import Any

from spatialrisk.declarations import VERBS
from spatialrisk.declarations.parts import Option, Verb, respelled

_NOTICE = "Made from spatialrisk/declarations by `make generate`. Edit those, and not this file."
_METHODS = {
    "save": "sr_save",
    "explain": "sr_explain",
    "predict": "predict.sr_assessment",
    "simulate": "simulate.sr_assessment",
}  # which have help pages of their own
_DOTS = "..."
_WIDTH = 90  # of a usage line, beyond which R's check complains


def _value(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bool):
        return str(value).upper()
    return json.dumps(value)


def _arguments(verb: Verb) -> dict[str, Option | None]:
    """Those after the dots must be named in full, as in Python. R has no progress function."""
    options = {option.name: option for option in verb.options if option.name != "progress"}
    positional = {name: options.pop(name) for name in verb.r_positional}
    return {**positional, _DOTS: None, **options} if options else {**positional}


def _signature(verb: Verb, opening: str) -> str:
    formals = [
        f"{name}={_value(option.default)}" if option and not option.required else name
        for name, option in _arguments(verb).items()
    ]
    # The spaces around each "=" come last, so that no line breaks there.
    wrapped = fill(f"{opening}({', '.join(formals)})", _WIDTH - 12, subsequent_indent="  ")
    return wrapped.replace("=", " = ")


def _function(verb: Verb) -> str:
    lines = [_signature(verb, f"{verb.r_function} <- function") + " {"]
    if _DOTS in _arguments(verb):
        lines.append("  no_other_arguments(...)")
    result = _value(verb.r_class or None)
    lines.append(f'  call_verb("{verb.r_function}", environment(), parent.frame(), {result})')
    return "\n".join([*lines, "}", ""])


def _help(option: Option | None) -> str:
    if option is None:
        return "Not used. The arguments that follow must be given by their full names."
    return option.help(option.kind.r, _value)


def _link(name: str) -> str:
    return rf"\code{{\link{{{_METHODS.get(name) or VERBS[name].r_function}}}}}"


def _code(code: str) -> str:
    if code.startswith("?"):
        return rf"\link{{{code[1:]}}}"
    return rf"\code{{{code}}}"


def _prose(text: str, indent: str = "") -> str:
    escaped = re.sub(r"[%{}]", r"\\\g<0>", text)
    marked = respelled(escaped, code=_code, verb=_link)
    return fill(marked, 100, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def _items(texts: dict[str, str]) -> list[str]:
    return [rf"  \item{{{name}}}{{{_prose(text, '    ')}}}" for name, text in texts.items()]


def _example(path: Path) -> str:
    """With the text of any file that it sources, since a help page must stand alone."""

    def sourced(call: re.Match[str]) -> str:
        return path.with_name(call[1]).read_text(encoding="utf-8").strip()

    code = re.sub(r'source\("(.+)"\)', sourced, path.read_text(encoding="utf-8"))
    return code.strip().replace("%", r"\%")


def _page(verb: Verb, example: Path) -> str:
    returns = verb.returns
    if verb.r_class:
        returns += f" Its class is `{verb.r_class}`, which has methods for `print` and `plot`."
    sections = {
        "description": [_prose(verb.description)],
        "usage": [_signature(verb, verb.r_function)],
        "arguments": _items({name: _help(option) for name, option in _arguments(verb).items()}),
        "value": [_prose(returns), *_items(dict(verb.fields))],
        "seealso": [_prose(f"{verb.see_also} `?spatialrisk` describes the results and the errors.".strip())],
        "examples": [r"\donttest{", _example(example), "}"],
    }
    lines = [f"% {_NOTICE}", rf"\name{{{verb.r_function}}}", rf"\alias{{{verb.r_function}}}"]
    lines.append(rf"\title{{{verb.title}}}")
    for name, content in sections.items():
        lines += [f"\\{name}{{", *content, "}"]
    return "\n".join(lines) + "\n"


def files(package: Path) -> dict[Path, str]:
    texts = {package / "R/verbs.R": "\n".join([f"# {_NOTICE}\n", *map(_function, VERBS.values())])}
    for verb in VERBS.values():
        example = package / "examples" / f"{verb.r_function}.R"
        texts[package / "man" / f"{verb.r_function}.Rd"] = _page(verb, example)
    return texts
