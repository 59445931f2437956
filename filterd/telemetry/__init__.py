"""What filterd says about itself: the log and the metrics."""
