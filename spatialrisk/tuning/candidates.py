"""The models and settings that a search tries, and how many of them a budget allows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from spatialrisk.errors import InputError
from spatialrisk.models.own.blend import Blend, Member
from spatialrisk.models.own.spatial import LocatedForest
from spatialrisk.models.pipeline import NamedPipeline
from spatialrisk.models.scaling import relative_weights
from spatialrisk.registry import MODELS, choice
from spatialrisk.validation.heldout import as_model
from spatialrisk.validation.plan import MOST_REFITS
from spatialrisk.validation.survey import Survey

DEFAULT = "forest"
USUAL_FITS = 10 * MOST_REFITS
_LEAST_REFITS = 4
_FAIR_REFITS = 12  # with fewer, leaving candidates out does less harm than leaving folds out


@dataclass(frozen=True)
class Variant:
    """A named model with other settings."""

    family: str
    title: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    located: bool = False  # it is given the coordinates
    late_for_classes: bool = False  # it takes as long again for each class

    @property
    def name(self) -> str:
        return f"{self.family}, {self.title}" if self.title else self.family

    def suits(self, survey: Survey) -> bool:
        """Whether to try it unasked."""
        row = MODELS[self.family]
        if survey.samples.xy is None and (self.located or row.needs_location):
            return False
        if relative_weights(survey.samples.weights) is not None and not row.takes_weights:
            return False
        if self.settings.get("root"):
            return not survey.task.is_classes and survey.y.min() >= 0
        return True

    def model(self, survey: Survey) -> Any:
        model = as_model(self.family, survey)
        if isinstance(model, NamedPipeline):
            model.variant(**self.settings)
        else:
            model.set_params(**self.settings)
        return LocatedForest(model, survey.task.is_classes) if self.located else model


# The most useful first, since a budget reaches only so far.
_VARIANTS = (
    Variant(DEFAULT),
    Variant("gaussian-process"),
    Variant("forest-kriging"),
    Variant("gaussian-process", "square root", {"root": True}),
    Variant("kriging"),
    Variant("forest", "with coordinates", {"max_features": 0.4, "min_samples_leaf": 2}, located=True),
    Variant("linear"),
    Variant(
        "boosting",
        "small trees",
        {"max_iter": 60, "max_leaf_nodes": 8, "max_features": 0.5, "max_bins": 63},
        late_for_classes=True,
    ),
    Variant("forest", "large leaves", {"min_samples_leaf": 12}),
    Variant("knn"),
    Variant("forest", "more features", {"max_features": 0.8, "min_samples_leaf": 2}),
    Variant("boosting", late_for_classes=True),
    Variant("mlp"),
    Variant("forest", "fewer features", {"max_features": 0.1, "min_samples_leaf": 1}),
    Variant(
        "boosting",
        "slow",
        {"max_iter": 300, "learning_rate": 0.04, "max_features": 0.5},
        late_for_classes=True,
    ),
)


Recipe: TypeAlias = Sequence[tuple[Variant, float]]  # the named members of a model, with their shares


def recipe_of(shares: Mapping[str, float], candidates: Sequence[Candidate]) -> Recipe | None:
    """None if any member is a user's own."""
    variants = {candidate.name: candidate.variant for candidate in candidates}
    recipe = [(variant, share) for name, share in shares.items() if (variant := variants[name])]
    return recipe if len(recipe) == len(shares) else None


def from_recipe(recipe: Recipe, survey: Survey) -> Any:
    """The model, unfitted."""
    members = [Member(variant.name, variant.model(survey), share) for variant, share in recipe]
    return members[0].model if len(members) == 1 else Blend(members, is_classes=survey.task.is_classes)


@dataclass(frozen=True)
class Candidate:
    name: str
    model: Any  # as the user gave it, or made from its name
    variant: Variant | None  # none for a user's own


@dataclass(frozen=True, kw_only=True)
class Budget:
    candidates: list[Candidate]  # the first is kept unless others really gain on it
    refits: int  # of each
    untried: list[str]


def read_models(models: Any) -> dict[str, Any] | None:
    """By name, from a mapping, a list of names or models, or one of them."""
    if models is None:
        return None
    if not isinstance(models, Mapping):
        listed = models if isinstance(models, list | tuple) else [models]
        names = [model.lower() if isinstance(model, str) else type(model).__name__ for model in listed]
        unique = [
            name if names.count(name) == 1 else f"{name} {place + 1}" for place, name in enumerate(names)
        ]
        models = dict(zip(unique, listed, strict=True))
    if not models:
        raise InputError(f"models= is empty; leave it out, or give some of {', '.join(MODELS)}.")
    return {
        str(name): choice(model, MODELS, "models") if isinstance(model, str) else model
        for name, model in models.items()
    }


def _further_variants(survey: Survey, models: Mapping[str, Any] | None) -> list[Variant]:
    """Unasked, every one that suits; else the other settings of the models that were named."""
    variants = [variant for variant in _VARIANTS[1:] if variant.suits(survey)]
    if models is not None:
        families = [model for model in models.values() if isinstance(model, str)]
        variants = [
            variant
            for variant in variants
            if variant.title and variant.family in families and variant.name not in models
        ]
    return sorted(variants, key=lambda variant: survey.task.is_classes and variant.late_for_classes)


def plan_budget(
    survey: Survey, models: Mapping[str, Any] | None, *, max_fits: int | None, choosing: int
) -> Budget:
    """`choosing` passes over the folds go to the predictors. A pass is a fit for each fold, and one more."""
    asked = [
        Candidate(name, model, Variant(model) if isinstance(model, str) else None)
        for name, model in (models or {DEFAULT: DEFAULT}).items()
    ]
    asked.sort(key=lambda candidate: candidate.model != DEFAULT)
    further = _further_variants(survey, models)
    # The default forest is always fitted, as the yardstick. The last pass pays for the winner's own fits.
    fixed = len(asked) + choosing + 1
    if asked[0].model != DEFAULT:
        fixed += 1
    least = fixed + 1 if models is None else fixed
    if max_fits is None:
        max_fits = max(USUAL_FITS + choosing * MOST_REFITS, fixed * MOST_REFITS)
    if max_fits < least * _LEAST_REFITS:
        raise InputError(
            f"max_fits= is {max_fits}, and this search needs at least {least * _LEAST_REFITS}; raise it, "
            "or ask for less in models= or select_features=."
        )
    wanted = min(fixed + len(further), max(USUAL_FITS // MOST_REFITS + choosing, fixed))
    refits = min(max(max_fits // wanted, _FAIR_REFITS), max_fits // least, MOST_REFITS)
    room = max_fits // refits - fixed
    return Budget(
        candidates=[
            *asked,
            *(Candidate(variant.name, variant.model(survey), variant) for variant in further[:room]),
        ],
        refits=refits,
        untried=[variant.name for variant in further[room:]],
    )
