"""The real error of a map made from clustered or biased field samples.

Start with `assess`. The names in `__all__` are the whole public surface; each loads on first use.
"""

import lazy_loader

from spatialrisk.proj_data import ignore_foreign_database
from spatialrisk.version import __version__ as __version__

ignore_foreign_database()
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
del ignore_foreign_database, lazy_loader
