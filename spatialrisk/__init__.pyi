# The public names. Editors and type checkers read this file, and so does the package to load each name.

from . import synthetic as synthetic
from .api.adapt import adapt as adapt
from .api.applicability import applicability as applicability
from .api.assess import assess as assess
from .api.assess_change import assess_change as assess_change
from .api.compare_maps import compare_maps as compare_maps
from .api.design_sample import design_sample as design_sample
from .api.estimate_risk import estimate_risk as estimate_risk
from .api.folds import folds as folds
from .api.lcf import lcf as lcf
from .api.load import load as load
from .api.map_species import map_all_species as map_all_species
from .api.map_species import map_species as map_species
from .api.sample_weights import sample_weights as sample_weights
from .api.select_models import select_models as select_models
from .api.split import split_by_clustering as split_by_clustering
from .api.split import split_by_region as split_by_region
from .api.split import split_by_time as split_by_time
from .api.suggest_samples import suggest_samples as suggest_samples
from .api.tune import tune as tune
from .api.verify import verify as verify
from .errors import InputError as InputError
from .io.layers.opening import read_points as read_points
from .io.stacks.stack import read_stack as read_stack
from .results.assessment import Assessment as Assessment
from .validation.blocks import SpatialBlocks as SpatialBlocks
from .validation.knndm import KNNDM as KNNDM
from .weights.adapted import ShiftAdapted as ShiftAdapted
from .weights.classifier import ClassifierRatio as ClassifierRatio
from .weights.kde import KDERatio as KDERatio
from .weights.kliep import KLIEP as KLIEP
from .weights.kmm import KMM as KMM
from .weights.kmmw import KMMW as KMMW
from .weights.lhss import LHSS as LHSS
from .weights.rulsif import RuLSIF as RuLSIF

__version__: str
