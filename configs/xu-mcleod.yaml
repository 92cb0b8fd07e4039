# Xu and McLeod, "Performance of the BICq", a vignette of the R package bestglm 0.14. The reference has the
# authors' results from 100,000 trials. X is the 40 rows of Shao (1993), Table 1. Their BICq is left out.
#   regsel run xu-mcleod.yaml --plugin xu-mcleod.py --check
title: Xu and McLeod, information criteria on Shao's design
reference: literature/xu-mcleod.csv
design: literature/shao-design.csv
sigma: 1
N: 1000
methods:
  - AIC
  - BIC
  - {name: EBIC, gamma: 0.5, max_size: 4, label: EBIC 0.5}
  - {name: EBIC, gamma: 1, max_size: 4, label: EBIC 1}
metrics: [model_error_sum, size_below_true, size_equal_true, size_above_true]
cases:
  - {label: 0 0 4 0, beta: [0, 0, 4, 0]}
  - {label: 0 0 4 8, beta: [0, 0, 4, 8]}
  - {label: 9 0 4 8, beta: [9, 0, 4, 8]}
  - {label: 9 6 4 8, beta: [9, 6, 4, 8]}
