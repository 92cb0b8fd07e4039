"""Estimates, intervals and tests for fitted models. `select` prints them, and studies measure them."""
