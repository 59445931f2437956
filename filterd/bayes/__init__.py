"""Naive Bayes over additive counts. Pure: no socket, clock, log or metric."""

from filterd.bayes.model import Model
from filterd.bayes.personal import Personal
from filterd.bayes.settings import UNIT, Settings, Weights

__all__ = ["UNIT", "Model", "Personal", "Settings", "Weights"]
