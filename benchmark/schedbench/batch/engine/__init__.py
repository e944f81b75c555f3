"""The compiled simulator: arrays in, start times out."""
