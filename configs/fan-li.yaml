# Fan and Li (2001), "Variable selection via nonconcave penalized likelihood and its oracle properties",
# Table 1, from 100 trials. Their MRME is model_error_ratio, which they give in percent. They state neither
# their grids nor their threshold for zero, and fit by a local quadratic approximation, so only the oracle's
# rows are tested; the rest are shown. Hard thresholding, the garrote and SCAD with a tuned a are left out.
#   regsel run fan-li.yaml --plugin fan-li.py --check
title: Fan and Li, Table 1
reference: literature/fan-li.csv
m: 8
beta: [3, 1.5, 0, 0, 2, 0, 0, 0]
rho: 0.5
intercept: false
N: 500
methods:
  - {name: SCAD, a: 3.7, tune: gcv, label: SCAD2}
  - {name: lasso, tune: gcv, label: LASSO}
  - {name: ridge, tune: gcv, min_ratio: 1.0e-8, label: Ridge}  # glmnet's grid ends above GCV's minimum
  - {name: best_subset, tune: gcv, label: Best subset}
  - {name: oracle, label: Oracle}
  - full
baseline: full
metrics: [model_error, correct_zeros, incorrect_zeros]
cases:
  - {n: 40, sigma: [3, 1]}
  - {n: 60, sigma: 1}
