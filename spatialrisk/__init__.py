from spatialrisk import synthetic
from spatialrisk.weights.kmm import KMM
