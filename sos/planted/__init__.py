"""Null and planted models, their distinguishers, the low-degree ratio and pseudo-calibration."""

from sos.planted.calibration import calibrated_moments, pseudo_calibrate, transfer
from sos.planted.catalogue import MODELS, make
from sos.planted.decisions import Decision, cutoff, distinguish, run_baseline
from sos.planted.formulas import Csp, SignedScopes, Xor
from sos.planted.graphs import BlockModel, Clique, DensestSubgraph
from sos.planted.low_degree import low_degree_norm, low_degree_threshold
from sos.planted.model import Guess, Instance, Model
from sos.planted.parameters import parameter
from sos.planted.parities import Parity
from sos.planted.programs import instance_space, optimal_distinguisher, pseudo_density
from sos.planted.robustness import Subsampling, eigenvalue_ratio, robust_inference_error
from sos.planted.samples import SignedSpikePca, WishartPca
from sos.planted.satisfiability import Sat
from sos.planted.sparse import BooleanSparsePca, HollowWignerPca, WignerPca
from sos.planted.statistics import Estimate
from sos.planted.strongest import Calibration, strongest_calibration
from sos.planted.tensors import BooleanTensorPca, SphericalTensorPca, TensorPca

__all__ = [
    "MODELS",
    "BlockModel",
    "BooleanSparsePca",
    "BooleanTensorPca",
    "Calibration",
    "Clique",
    "Csp",
    "Decision",
    "DensestSubgraph",
    "Estimate",
    "Guess",
    "HollowWignerPca",
    "Instance",
    "Model",
    "Parity",
    "Sat",
    "SignedScopes",
    "SignedSpikePca",
    "SphericalTensorPca",
    "Subsampling",
    "TensorPca",
    "WignerPca",
    "WishartPca",
    "Xor",
    "calibrated_moments",
    "cutoff",
    "distinguish",
    "eigenvalue_ratio",
    "instance_space",
    "low_degree_norm",
    "low_degree_threshold",
    "make",
    "optimal_distinguisher",
    "parameter",
    "pseudo_calibrate",
    "pseudo_density",
    "robust_inference_error",
    "run_baseline",
    "strongest_calibration",
    "transfer",
]
