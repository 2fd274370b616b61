"""Each verb's declaration, its Python signature, and the files that are made from it all agree."""

import inspect

import pytest

import spatialrisk as sr
from codegen import generated
from spatialrisk.declarations import COMMANDS, VERBS


def test_the_generated_files_are_current(root):
    files = generated()
    outdated = [path.name for path, text in files.items() if path.read_text(encoding="utf-8") != text]
    assert outdated == [], "run `make generate`"
    marked = [page for page in (root / "r/man").iterdir() if "make generate" in page.read_text("utf-8")]
    assert set(marked) <= set(files)


def test_every_public_function_is_declared():
    assert {name for name in sr.__all__ if inspect.isfunction(getattr(sr, name))} == set(VERBS)


@pytest.mark.parametrize("name", VERBS)
def test_a_signature_has_the_declared_options_and_defaults(name):
    parameters = inspect.signature(getattr(sr, name)).parameters
    assert sorted(parameters) == sorted(option.name for option in VERBS[name].options)
    for option in VERBS[name].options:
        default = parameters[option.name].default
        assert option.required == (default is inspect.Parameter.empty), option.name
        if not option.required and option.name != "progress":
            assert option.default == (None if default == () else default), option.name


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_each_flag_once(name):
    flags = [flag for option in COMMANDS[name].options for flag in option.spellings or [option.flag]]
    assert len(flags) == len(set(flags))
