"""Naive Bayes over additive counts. Pure: no socket, clock, log or metric."""

from filterd.bayes.model import Judgement, Model
from filterd.bayes.personal import Personal, PersonalLesson
from filterd.bayes.settings import UNIT, Settings, Weights

__all__ = ["UNIT", "Judgement", "Model", "Personal", "PersonalLesson", "Settings", "Weights"]
