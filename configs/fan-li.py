"""Fan and Li's two counts of the coefficients that a fit sets to zero."""

import regsel


@regsel.metric
def correct_zeros(fit, truth):
    """Zero coefficients estimated as zero."""
    return float(((fit.slopes == 0) & (truth.beta == 0)).sum())


@regsel.metric
def incorrect_zeros(fit, truth):
    """True terms estimated as zero."""
    return float(((fit.slopes == 0) & (truth.beta != 0)).sum())
