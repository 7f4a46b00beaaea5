"""Turn raw scores into a confidence that means what it says."""

from qa.stats.calibration.fitting import cross_fit, fit
from qa.stats.calibration.free import FreeCalibrator, cross_fit_free, fit_free
from qa.stats.calibration.options import OptionCalibrator
from qa.stats.calibration.track_record import like_this
from qa.stats.calibration.values import Example, Observation, Prediction

__all__ = [
    "Example",
    "FreeCalibrator",
    "Observation",
    "OptionCalibrator",
    "Prediction",
    "cross_fit",
    "cross_fit_free",
    "fit",
    "fit_free",
    "like_this",
]
