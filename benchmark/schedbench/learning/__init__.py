"""Gymnasium environments and the learners that train on them."""
