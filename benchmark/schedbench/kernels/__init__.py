"""Compiling, caching and calling kernels, and the data structures that the engines share."""
