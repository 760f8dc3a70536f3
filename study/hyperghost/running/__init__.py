"""Running a plan's missing trials, on one machine or a cluster."""
