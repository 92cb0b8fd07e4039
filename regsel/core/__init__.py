"""What every other layer builds on: terms, batches, fits, errors, workers and compiling."""
