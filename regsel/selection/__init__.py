"""Model selection on a user's own data."""
