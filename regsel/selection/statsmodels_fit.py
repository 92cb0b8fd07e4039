"""A least-squares fit, as the results object of statsmodels. Importing this module loads statsmodels."""

import numpy as np
import pandas as pd
from statsmodels.regression import linear_model as lm

from regsel.core.arrays import Ints
from regsel.core.batch import Rows
from regsel.inference.estimates import Estimates


def statsmodels_fit(
    estimates: Estimates, rows: Rows, index: Ints, names: list[str], response: str
) -> lm.RegressionResultsWrapper:
    """`estimates` are least squares on `rows`, which `index` labels. `names` are the coefficients'."""
    intercept = estimates.batch.terms.intercept
    X = np.column_stack([np.ones(len(index)), rows.X]) if intercept else rows.X
    exog, endog = pd.DataFrame(X, index, names), pd.Series(rows.y, index, name=response)
    if rows.weights is None:
        model, results = lm.OLS(endog, exog, hasconst=intercept), lm.OLSResults
    else:
        model, results = lm.WLS(endog, exog, rows.weights, hasconst=intercept), lm.RegressionResults
    # `model.fit` would take a badly scaled design for a singular one, or lose every digit of its covariance.
    q, r = np.linalg.qr(model.wexog)
    model.rank, model.normalized_cov_params = len(names), estimates.covariance(0)
    model.pinv_wexog, model.wexog_singular_values = np.linalg.solve(r, q.T), np.linalg.svdvals(r)
    return lm.RegressionResultsWrapper(results(model, estimates.coefficients(0), model.normalized_cov_params))


def with_sandwich(fit: lm.RegressionResultsWrapper) -> lm.RegressionResultsWrapper:
    """The same fit, with HC3's standard errors."""
    return lm.RegressionResultsWrapper(fit.get_robustcov_results("HC3", use_t=True))
