"""R from Python, through rpy2: `pip install "spatialrisk[r]"`, with R installed.

RModel: an R model as a scikit-learn estimator.
to_r, from_r: sf, terra and data frames, in both directions.
read_rds, write_rds: the same through .rds files.
expose: defines sr_assess and its siblings in the embedded R.
"""

from spatialrisk.rbridge.convert import from_r, read_rds, to_r, write_rds
from spatialrisk.rbridge.exposed import expose
from spatialrisk.rbridge.model import RModel

__all__ = ["RModel", "expose", "from_r", "read_rds", "to_r", "write_rds"]
