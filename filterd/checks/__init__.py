"""Look at a message for one recipient, and return findings. The policy then decides."""
