"""Drawing answers of daily use at random, and stopping a question whose drawn answers break its promise."""

from qa.review.watch.stops import Standing, standing

__all__ = ["Standing", "standing"]
