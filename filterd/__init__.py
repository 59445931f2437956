"""A Naive Bayes spam filter for mail pipelines."""

__version__ = "0.1.0"
