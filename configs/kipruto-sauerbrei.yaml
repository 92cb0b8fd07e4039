# Kipruto and Sauerbrei (2024), "Post-estimation shrinkage in full and selected linear regression models in
# low-dimensional data revisited". The reference has the means of the authors' per-trial files
# (EdwinKipruto/shrinkage on GitHub) for eight of their cells, from 2,000 trials. Tuning is by ten-fold
# cross-validation. Their own post-estimation shrinkage, global and parameter-wise, is left out.
#   regsel run kipruto-sauerbrei.yaml --plugin kipruto-sauerbrei.py --check
title: Kipruto and Sauerbrei, selection and shrinkage at low signal
reference: literature/kipruto-sauerbrei.csv
m: 15
N: 200
methods:
  - {name: full, label: OLS}
  - {name: best_subset, min_size: 1, label: BSS}
  - {name: lasso, standardize: false, min_ratio: 1.0e-4, label: Lasso}
  - {name: ridge, standardize: false, min_ratio: 1.0e-8, label: Ridge}
metrics: [relative_risk, true_terms]
cases:
  - {n: 50, generator: {name: rescaled, coefficients: [a, d], rho: 0.3, snr: 0.12}}
  - {n: 50, generator: {name: rescaled, coefficients: [a, d], rho: 0.8, snr: [0.12, 0.25]}}
  - {n: 100, generator: {name: rescaled, coefficients: [a, d], rho: 0.8, snr: 0.12}}
