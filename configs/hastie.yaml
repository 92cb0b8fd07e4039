# Hastie, Tibshirani and Tibshirani (2020), "Best subset, forward stepwise or lasso? Analysis and
# recommendations based on extensive comparisons". The settings are those of their scripts (ryantibs/best-subset
# on GitHub): 480 cells of 10 trials, with each path tuned on n fresh rows. There is no reference, since their
# results could not be had. A path's sizes stop at m, and at n − 1.
#   regsel run hastie.yaml
#   regsel figure results/hastie relative_risk --x snr --panels case,rho --where pattern=ones
title: Hastie, Tibshirani and Tibshirani, best subset, forward stepwise and the lasso
pattern: [spaced, ones, falling, decaying]  # their types 1, 2, 3 and 5
rho: [0.0, 0.35, 0.7]
snr: [0.05, 0.0851, 0.1449, 0.2466, 0.4198, 0.7146, 1.2164, 2.0707, 3.5248, 6.0]  # evenly spaced logarithms
intercept: false
N: 10
budget: 3.0e7  # best subset's search, about 0.03 s a trial. They gave Gurobi 100 s to 1,800 s a size.
methods:
  - &best {name: best_subset, max_size: 50, tune: validation}
  - &forward {name: forward, max_size: 50, tune: validation}
  - {name: lasso, penalties: 100, tune: validation, label: lasso}
  - &relaxed {name: relaxed_lasso, penalties: 50, blends: 10, tune: validation}
metrics: [relative_risk, test_error, pve, f1]
cases:
  - label: low
    n: 100
    m: 10
    k: 5
    methods: [*best, *forward, {name: lasso, penalties: 50, tune: validation, label: lasso}, *relaxed]
  - {label: medium, n: 500, m: 100, k: 5}
  - {label: high-5, n: 50, m: 1000, k: 5}
  - {label: high-10, n: 100, m: 1000, k: 10}
