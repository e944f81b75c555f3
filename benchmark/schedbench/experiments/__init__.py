"""A folder for each experiment, whose `EXPERIMENT` the study finds by itself."""
