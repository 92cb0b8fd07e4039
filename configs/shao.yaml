# Shao (1993), "Linear model selection by cross-validation", Table 2, as the manual of the R package bestglm
# quotes it. X is the 40 rows of his Table 1. His 1,000 trials and 80 splits are recalled, not read from the
# article. Both methods are in shao.py, which is the worked example of a plugin. His APCV is left out.
#   regsel run shao.yaml --plugin shao.py --check
title: Shao, leave-one-out and Monte Carlo cross-validation
reference: literature/shao.csv
design: literature/shao-design.csv
sigma: 1
N: 500
methods: [loocv, mccv]
cases:
  - {label: 0 0 4 0, beta: [0, 0, 4, 0]}
  - {label: 0 0 4 8, beta: [0, 0, 4, 8]}
  - {label: 9 0 4 8, beta: [9, 0, 4, 8]}
  - {label: 9 6 4 8, beta: [9, 6, 4, 8]}
