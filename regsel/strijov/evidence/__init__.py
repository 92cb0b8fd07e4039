"""Strijov's method: one model, several models, periodic forecast."""
