"""The time and memory of `assess` on all 128,545 rows of cookfarm, with a year later as the target.

python benchmarks/cookfarm.py
"""

from __future__ import annotations

import pandas as pd
from common import SHARED, isolated, timed

import spatialrisk as sr


def whole() -> float:
    farm = pd.read_parquet(SHARED / "data/cookfarm/cookfarm.parquet")
    target = farm.drop(columns="VW").assign(Date=farm["Date"] + pd.DateOffset(years=1))
    return timed(sr.assess, farm, target, label="VW", group="SOURCEID", time="Date", crs=26911)[1]


if __name__ == "__main__":
    print("{:.0f} s, {:.2f} GB".format(*isolated(whole)))
