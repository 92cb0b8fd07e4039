"""Monte Carlo studies: config, cells, trials, store and summary."""
