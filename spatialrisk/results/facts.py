"""The typed form of what users see as an assessment's `diagnostics`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from spatialrisk.results.json_types import plain
from spatialrisk.totals.joint import ErrorField


@dataclass(frozen=True, kw_only=True)
class _Storable:
    """Its values take JSON's types at once, so that a live result and a loaded one are alike."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, plain(value))


@dataclass(frozen=True, kw_only=True)
class GridFacts(_Storable):
    """Where the cells of a raster target lie."""

    transform: Sequence[float]
    height: int
    width: int


@dataclass(frozen=True, kw_only=True)
class SearchFacts(_Storable):
    """What `tune` tried, and what it chose."""

    winner: str
    shares: Mapping[str, float]  # of the winner's members
    kept: bool  # whether the first candidate stayed, because no other gained enough
    is_default: bool
    gain: float  # over the default forest
    gain_interval: Sequence[float]
    default_estimate: float
    features: Sequence[str]
    n_offered: int  # predictors
    selected: bool  # whether the predictors were searched too
    importance: Mapping[str, float]
    candidates: Sequence[Mapping[str, Any]]  # the rows of `Tuning.table`
    n_candidates: int
    untried: Sequence[str]
    n_fits: int


@dataclass(frozen=True, kw_only=True)
class Facts(_Storable):
    """A field has a default if some stored results lack it."""

    # The weights.
    ess: float
    max_weight: float
    mmd_before: float | None
    mmd_after: float | None
    converged: bool

    # The estimate.
    mean_loss: float
    weighted_loss: float
    typical_miss: Sequence[float] | None = None  # the median and the 90th percentile, in the benchmark
    typical_score_miss: Sequence[float] | None = None  # in its place for AUC and F1, as differences
    suspects: Sequence[Sequence[str]] = ()  # a verdict and a reason for each doubt about the data

    # The samples and the model.
    n_units: int
    design: str | None
    sheets: Sequence[str] = ()  # the probability samples that are counted
    refits: int  # none, for predictions that were made elsewhere
    model: str | None = None
    scales: Sequence[str]
    features: Sequence[str] = ()
    has_predictors: bool = True
    categorical: Sequence[str]
    importance: Mapping[str, float]
    lost_classes: Sequence[str]
    class_codes: Mapping[str, int] | None
    class_colours: Mapping[str, str] | None = None

    # The target.
    has_target: bool = True
    has_rows: bool = False  # whether it is the user's own points or table
    target_size: int
    hectares: float | None = None
    grid: GridFacts | None = None
    nodata_share: float
    unit: str  # of distances

    # How far the samples reach.
    outside_share: float | None
    far_share: float | None
    gap_share: float | None
    threshold: float | None
    threshold_folds: str | None

    # Each cell's interval or class set.
    limits: Sequence[float | None] | None = None
    median_width: float | None = None
    mean_plausible: float | None = None

    # Predictions are winsorised to the credible range. `strays` is what that takes off each zone's mean.
    credible: Sequence[float | None] = (None, None)
    strays: Mapping[str, float] = field(default_factory=dict)

    # What simulated maps need, beside the cells' own maps.
    error_field: ErrorField | None = None

    # What `assess_change`, `verify` and `tune` add.
    is_change: bool = False
    first_method: str | None = None
    n_checked: int = 0
    contradicted: bool = False
    tuning: SearchFacts | None = None

    # The fields that this result never had a value for, and which users do not see.
    unstated: frozenset[str] = frozenset({"is_change", "first_method", "n_checked", "contradicted", "tuning"})

    @property
    def class_names(self) -> list[str]:
        return list(self.class_codes or ())

    @property
    def possible_maps(self) -> tuple[str, ...]:
        """A column of any other map's name is a feature, or the user's own."""
        names = ["prediction", "expected_error", "dissimilarity", "applicability"]
        if self.median_width is not None:
            names += ["low", "high", "adjusted"] if "error_field" not in self.unstated else ["low", "high"]
            names += ["direction"] if self.is_change else []
        if self.mean_plausible is not None:
            names += ["probability", "plausible", "n_plausible", "model_probability"]
        return tuple(names)

    @property
    def search(self) -> SearchFacts:
        """Only the winner of `tune` has one."""
        assert self.tuning is not None
        return self.tuning

    def updated(self, **changes: Any) -> Facts:
        return replace(self, **changes, unstated=self.unstated - set(changes))

    def to_dict(self) -> dict[str, Any]:
        hidden = {"unstated", *self.unstated}
        return {name: value for name, value in asdict(self).items() if name not in hidden}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Facts:
        """Raises a `TypeError` if an entry that every format has is missing."""
        names = {entry.name for entry in fields(cls)} - {"unstated"}
        values = {name: stored[name] for name in names & set(stored)}
        if values.get("grid"):
            values["grid"] = GridFacts(**values["grid"])
        if values.get("error_field"):
            values["error_field"] = ErrorField.of_stored(values["error_field"])
        if values.get("tuning"):
            values["tuning"] = SearchFacts(**values["tuning"])
        return cls(**values, unstated=frozenset(names - set(stored)))
