"""The public names explain themselves: to a type checker, and to `help`."""

import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import spatialrisk as sr
from spatialrisk import rbridge
from spatialrisk.results.applicability import Applicability
from spatialrisk.results.patterns import LCF, DomainSplit, Folds, GroupLCF
from spatialrisk.results.weighting import Adaptation, RiskEstimate, Weights

ROOT = Path(__file__).resolve().parents[1]
PUBLIC = {
    name: getattr(module, name)
    for module in (sr, sr.synthetic, rbridge)
    for name in module.__all__
    if callable(getattr(module, name))
}
NEVER_CALLED = ("Assessment", "InputError")  # by users
RESULTS = [Adaptation, Applicability, DomainSplit, Folds, GroupLCF, LCF, RiskEstimate, Weights]
CLASSES = [*filter(inspect.isclass, PUBLIC.values()), *RESULTS]

# Each line of a user's script, and what mypy must say of it.
SCRIPT = {
    "import spatialrisk as sr": None,
    'found = sr.assess("plots.gpkg", ["rain.tif"], label="biomass", level=0.8)': None,
    "reveal_type(found.estimate)": r'Revealed type is "(builtins\.)?float"',
    'sr.asess("plots.gpkg", label="biomass")': r'no attribute "asess"',
    'sr.assess("plots.gpkg", label="biomass", lable="biomass")': r'Unexpected keyword argument "lable"',
    'sr.assess("plots.gpkg", label="biomass", level="high")': r'"level" .* incompatible type "str"',
    'reveal_type(sr.lcf("plots.gpkg"))': r'Revealed type is ".*\.LCF"',
    'reveal_type(sr.lcf("plots.gpkg", by="species"))': r'Revealed type is ".*\.GroupLCF"',
    "sr.KMM().fit([[0.0], [1.0]], X_target=[[1.0]]).weights_": None,
}


def test_a_type_checker_catches_a_users_slips(tmp_path):
    script = tmp_path / "user.py"
    script.write_text("\n".join(SCRIPT))
    # From the root, mypy finds the package, its settings and its cache.
    run = subprocess.run([sys.executable, "-m", "mypy", script], cwd=ROOT, capture_output=True, text=True)
    for number, (line, expected) in enumerate(SCRIPT.items(), 1):
        said = "\n".join(re.findall(rf"user\.py:{number}: (.*)", run.stdout))
        assert re.search(expected or r"\A\Z", said), f"{line}\n{run.stdout}{run.stderr}"


def parameters(function):
    return [name for name in inspect.signature(function).parameters if name != "self"]


def untyped(function):
    signature = inspect.signature(function)
    annotations = {name: signature.parameters[name].annotation for name in parameters(function)}
    annotations["return"] = signature.return_annotation
    vague = (signature.empty, Any, "Any", "Any | None")
    return [name for name, annotation in annotations.items() if annotation in vague]


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_name_has_types_documented_parameters_and_an_example(name):
    public = PUBLIC[name]
    text = public.__doc__
    assert ">>>" in text
    if name not in NEVER_CALLED:
        function = public.__init__ if inspect.isclass(public) else public
        assert untyped(function) == []
        assert [each for each in parameters(function) if not re.search(rf"^ +{each}: ", text, re.M)] == []


@pytest.mark.parametrize("owner", CLASSES, ids=lambda owner: owner.__name__)
def test_public_methods_have_types_and_documented_parameters(owner):
    for name, member in inspect.getmembers(owner):
        method = member.fget if isinstance(member, property) else member
        if name.startswith("_") or not getattr(method, "__module__", "").startswith("spatialrisk"):
            continue
        text = method.__doc__ or ""
        assert untyped(method) == [], name
        missing = [each for each in parameters(method) if not re.search(rf"`{each}`|^ +{each}: ", text, re.M)]
        assert missing == [], name
