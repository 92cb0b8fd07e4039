"""Several models, and periodic forecasts, on a user's own data."""
