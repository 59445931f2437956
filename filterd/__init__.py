"""A Naive Bayes spam filter for mail pipelines."""
