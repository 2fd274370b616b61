"""The part of the reference page that describes the verbs and their options."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from spatialrisk.declarations import COMMANDS, VERBS
from spatialrisk.declarations.parts import Option, Verb
from spatialrisk.declarations.shared import GROUPS

_START = "<!-- From here, made by `make generate` from spatialrisk/declarations. -->"
_END = "<!-- End of what is made. -->"


def _value(value: object) -> str:
    return f"`{value}`"


def _meaning(option: Option) -> str:
    text = option.help("", _value)
    return f"{text} [More]({option.manual})" if option.manual else text


def _link(heading: str) -> str:
    anchor = heading.lower().replace("'", "").replace(" ", "-")
    return f"[{heading.lower()}](#{anchor})"


def _flags(option: Option) -> str:
    return ", ".join(f"`--{each.flag}`" for each in option.in_shell())


def _table(heads: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    heads = list(heads)
    lines = [heads, ["---"] * len(heads), *([cell.replace("|", r"\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _options(options: Iterable[Option], *, with_flags: bool = True) -> str:
    if not with_flags:
        return _table(["Option", "Meaning"], ([f"`{each.name}`", _meaning(each)] for each in options))
    rows = ([f"`{each.name}`", _flags(each), _meaning(each)] for each in options)
    return _table(["Option", "Flag", "Meaning"], rows)


def _command(verb: Verb) -> str:
    """The name of the command that calls the verb. One that calls several starts each of their names."""
    for name, command in COMMANDS.items():
        if command.verb is verb or (command.verb is None and verb.name.startswith(name)):
            return name
    return ""


def _verb(verb: Verb) -> Iterator[str]:
    groups = {(each.name, _meaning(each)): title for title, group in GROUPS.items() for each in group}
    own = []
    shared = defaultdict(list)
    for option in verb.options:
        if title := groups.get((option.name, _meaning(option))):
            shared[title].append(f"`{option.name}`")
        else:
            own.append(option)
    yield f"### `{verb.name}`"
    yield verb.description
    if own:
        yield _options(own, with_flags=bool(_command(verb)))
    if shared:
        lists = (f"{', '.join(names)} ({_link(title)})" for title, names in shared.items())
        yield f"Its shared options are {'; '.join(lists)}."
    yield f"**Result.** {verb.returns}"
    if verb.fields:
        names = (", ".join(f"`{name}`" for name in each.split(", ")) for each in verb.fields)
        yield _table(["Field", "Meaning"], zip(names, verb.fields.values(), strict=True))


def _sections() -> Iterator[str]:
    yield "## Verbs"
    rows = [
        [f"[`{verb.name}`](#{verb.name})", f"`{verb.r_function}`", _command(verb), verb.title]
        for verb in VERBS.values()
    ]
    yield _table(["Python", "R", "Command and QGIS algorithm", "Job"], rows)
    for verb in VERBS.values():
        yield from _verb(verb)
    yield "## Shared options"
    for title, options in GROUPS.items():
        yield f"### {title}"
        yield _options(options)


def renewed(page: str) -> str:
    """`page`, with the text between its two marks made anew."""
    before, rest = page.split(_START)
    after = rest.split(_END)[1]
    return before + "\n\n".join([_START, *_sections(), _END]) + after
