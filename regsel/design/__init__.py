"""Columns to terms: which are candidates, how each is encoded, and which are redundant."""
