"""The result of `assess`: saving it, and opening it again."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from spatialrisk.arguments import (
    AreaLike,
    CRSLike,
    Model,
    PathLike,
    RasterLike,
    TargetLike,
    as_names,
    as_seed,
)
from spatialrisk.errors import InputError
from spatialrisk.io.output.destinations import Destination
from spatialrisk.io.output.manifest import write_description
from spatialrisk.models.fitting import Fitted
from spatialrisk.progress import Progress, silent
from spatialrisk.results.explanation import Explanation
from spatialrisk.results.maps import LiveMaps, RasterMaps
from spatialrisk.results.record import Record
from spatialrisk.results.report import change, notebook
from spatialrisk.results.report.lead import answer, leads
from spatialrisk.results.report.page import write_page
from spatialrisk.results.report.pictures import intervals, plots, shading
from spatialrisk.results.report.summary import summary
from spatialrisk.results.report.words import layer_titles, response_title
from spatialrisk.results.simulation import Simulation, caveats, class_labels
from spatialrisk.results.storage.arrays import MODEL_FILE, write_arrays
from spatialrisk.results.storage.folder import RESULTS, read_folder, write_tables
from spatialrisk.results.stored_maps import StoredMaps

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Assessment(Record):
    """A map's error over its target, and how far that figure can be trusted. Print it for a summary.

    Attributes:
        estimate: The `metric` over the target, by `method`.
        interval: Its low and high ends, at `level`.
        naive: The same figure with every sample counted alike.
        verdict: How far to trust the estimate, with its `reasons`.
        table: A row for each method that was compared.
        totals: The mean and total of an amount, or each class's share and area, beside what the map alone
            says. It has rows for the whole target ("all") and for each zone.
        totals_verdict: How far to trust those of the whole target, with its `totals_reasons`.
        inputs: Each column and band that was offered, the role that it got, and why.
        samples: Those that were used, each with its prediction, loss and weight.
        model: Fitted on all samples, and taking their features as a DataFrame. None for predictions that
            were given, and for a user's own model that was not given to `load`.

    Example:
        >>> import spatialrisk as sr
        >>> drawn = sr.synthetic.scenario("focusing", n=100)
        >>> found = sr.assess(drawn.X, drawn.X_target, label=drawn.y, model="knn", compare=False)
        >>> found.metric, found.n_samples
        ('rmse', 100)
    """

    _fitted: Fitted | None = None
    _maps: LiveMaps | StoredMaps | None = None
    _files: tuple[Path, ...] = ()  # that it was read from

    @property
    def model(self) -> Model | None:
        fitted = self._fitted or (self._maps and self._maps.fitted)
        return fitted.model if fitted else None

    @property
    def _level_names(self) -> Mapping[str, Mapping[int, str]]:
        maps = self._maps and self._maps.storable()
        return maps.template.level_names if maps else {}

    def __repr__(self) -> str:
        return summary(self)

    def _repr_html_(self) -> str:
        opening = leads(self) if self.facts.is_change else []
        return notebook.as_html(
            notebook.render("notebook.html", self, leads=opening, sections=change.sections(self))
        )

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return super().to_dict() | {"answer": answer(leads(self)), "layer_titles": layer_titles(self)}

    def _own_maps(self) -> LiveMaps | StoredMaps:
        if self._maps is None:
            raise InputError(
                "This result has no maps, since its samples had neither a target nor coordinates; assess "
                "again with target= or map_raster=."
            )
        return self._maps

    def _check_own_target(self, *others: Any) -> None:
        if self.facts.is_change and any(other is not None for other in others):
            raise InputError("A result of change has maps of its own two dates only; assess any other pair.")

    def predict(
        self,
        target: TargetLike | None = None,
        *,
        map_raster: RasterLike | Sequence[RasterLike] | None = None,
        area: AreaLike | None = None,
        coords: Sequence[str] | None = None,
        crs: CRSLike | None = None,
        encoding: str | None = None,
    ) -> xr.Dataset | pd.DataFrame:
        """Each cell's prediction, expected error, applicability, and interval or plausible classes.

        A new target that is unlike the assessed one gives a warning, which is also in `attrs["note"]`.

        Args:
            target: Rasters, or points or a table, with the same features. By default, the assessed target,
                whose maps a loaded result reads from its folder.
            map_raster: Where a finished map was assessed, another that was made in the same way.
            area: Polygons, or four bounds, that cut the target.
            coords: A plain table's east and north columns. By default, as for `assess`.
            crs: The CRS of a target that has none. By default, as for `assess`.
            encoding: The encoding of a table or Shapefile that does not state its own, such as "cp1250".

        Returns:
            For rasters a lazy Dataset, and otherwise the target's own rows with more columns: `prediction`,
            `expected_error`, `dissimilarity`, `applicability`, and `low`, `high` and `adjusted` for amounts,
            or `probability_CLASS`, `plausible_CLASS`, `n_plausible` and any `model_probability_CLASS`.

        Example:
            >>> import spatialrisk as sr
            >>> drawn = sr.synthetic.scenario("focusing", n=100)
            >>> found = sr.assess(drawn.X, drawn.X_target, label=drawn.y, model="knn", compare=False)
            >>> cells = found.predict()
            >>> bool((cells["low"] <= cells["high"]).all())
            True
        """
        self._check_own_target(target, map_raster)
        return self._own_maps().predict(
            target, map_raster=map_raster, area=area, coords=coords, crs=crs, encoding=encoding
        )

    def simulate(
        self, *, n: int = 100, target: TargetLike | None = None, random_state: int | None = 0
    ) -> xr.DataArray:
        """Plausible true maps, in which neighbours err together as they do in the real one.

        Work out any figure on each of them, and its spread is that figure's uncertainty. Where the draws may
        mislead there is a warning, which is also in `attrs["note"]`.

        Args:
            n: The number of maps, up to 10,000. The first ones are the same whatever it is.
            target: As for `predict`. By default, the assessed target, which a loaded result can simulate too.
            random_state: The seed. None draws a new one.

        Returns:
            For rasters a lazy array of (draw, y, x), in which a class is its code. For points or a table one
            of (draw, row), in the target's own order and with the classes' labels.

        Example:
            >>> import spatialrisk as sr
            >>> drawn = sr.synthetic.scenario("focusing", n=100)
            >>> found = sr.assess(drawn.X, drawn.X_target, label=drawn.y, model="knn", compare=False)
            >>> draws = found.simulate(n=200)
            >>> low, high = (draws > drawn.y.mean()).mean("row").quantile([0.05, 0.95])
            >>> bool(low < high)
            True
        """
        self._check_own_target(target)
        simulation = Simulation.of(self, n, as_seed(random_state))
        maps = self._own_maps().opened(simulation.joint.marginals.maps, target)
        if isinstance(maps, RasterMaps):
            draws = simulation.of_raster(maps)
        else:
            draws = simulation.of_layer(maps, class_labels(self))
        if notes := caveats(self):
            draws.attrs["note"] = " ".join(notes)
            warnings.warn(draws.attrs["note"], stacklevel=2)
        return draws

    def explain(self) -> Explanation:
        """Each predictor's importance over the target, and the map's response to it.

        Example:
            >>> import spatialrisk as sr
            >>> drawn = sr.synthetic.scenario("focusing", n=100)
            >>> found = sr.assess(drawn.X, drawn.X_target, label=drawn.y, model="knn", compare=False)
            >>> round(found.explain().importance["importance"].sum(), 6)
            np.float64(1.0)
        """
        title = response_title(self)
        if self.importance is not None and self.curves is not None:
            return Explanation(importance=self.importance, curves=self.curves, title=title)
        if not self.facts.refits:
            raise InputError("These predictions were made elsewhere, so there is no model to explain.")
        maps = self._own_maps().live
        assert maps.fitted and maps.training
        training = maps.training
        return Explanation.of(
            maps.fitted.outputs,
            training.probes,
            training.samples.features,
            categorical=training.categorical,
            level_names=self._level_names,
            classes=training.task.names,
            title=title,
        )

    def _explained(self) -> Assessment:
        """With its explanation, where there is a model that can give one."""
        with suppress(InputError):
            found = self.explain()
            return replace(self, importance=found.importance, curves=found.curves)
        return self

    def _save_predictions(
        self, target: Any, destination: Destination, progress: Progress, **options: Any
    ) -> list[str]:
        self._check_own_target(target, options.get("map_raster"))
        return self._own_maps().live.save_predictions(target, destination, progress, **options)

    def _store(self, folder: Path, *, for_people: bool) -> dict[str, Any]:
        """Write all that `load` needs but the description, and return that."""
        if maps := self._maps and self._maps.storable():
            write_arrays(maps, folder / MODEL_FILE)
        return write_tables(self, folder, for_people=for_people)

    def plot(self, name: str | Axes | None = None, ax: Axes | None = None) -> Axes:
        """Draw a map, or each method's estimate and interval.

        Args:
            name: The map, as `predict` names it: "expected_error", "low", "probability_forest" and so on.
                Without one the estimates are drawn, and the axes may come first.
            ax: The axes to draw on. By default, new ones.
        """
        if not isinstance(name, str):
            return plots.intervals(plots.new_axes(ax or name), intervals.of_methods(self))
        raster = shading.find_map(self, self._own_maps().thumbnail, name)
        return plots.draw_map(plots.new_axes(ax), self, raster, name)

    def save(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        maps: bool | str | Sequence[str] = True,
        title: str | None = None,
        progress: Progress = silent,
    ) -> Path:
        """Write the results folder, with its maps and report, and return its path.

        Args:
            path: The folder.
            overwrite: Replace earlier results there. Files of your own in the folder stay.
            maps: Whether to write the maps, or which of "prediction", "expected_error", "dissimilarity",
                "applicability", "low", "high", "adjusted", "probability", "model_probability", "plausible"
                and "n_plausible". With over 30 classes, those with a band for each must be named.
            title: The report's heading. It is kept with the results.
            progress: A function of a step's name and the share of it that is done.
        """
        names = as_names(maps) if isinstance(maps, Iterable) else None
        record = self if title is None else replace(self, options=self.options | {"title": str(title)})
        destination = Destination.at(path, overwrite, self._files)
        with destination.folder(RESULTS) as folder:
            record = record._explained()
            description = record._store(folder, for_people=True)
            if names:
                self._own_maps().write(folder, names, progress)
            elif names is None and maps and self._maps:
                self._maps.write(folder, None, progress)
            progress("Writing the report", 0)
            write_page(record, folder)
            write_description(folder / RESULTS.description, description)
        return destination.path


def load_assessment(path: PathLike, model: Any = None) -> Assessment:
    fields, run = read_folder(Path(path).expanduser().resolve())
    try:
        found = Assessment(**fields)
        found = replace(found, _maps=(maps := StoredMaps.of(found, run, model)))
        summary(found)  # which reads nearly every entry
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"The result.json in {run.folder} is damaged ({error!r}); copy the folder again, or assess again."
        ) from error
    return found if model is None else replace(found, _fitted=maps.model.fitted)
