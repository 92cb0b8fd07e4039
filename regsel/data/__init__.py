"""A user's file to a design matrix with named terms."""
