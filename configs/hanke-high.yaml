# Hanke, Dijkstra, Foraita and Didelez (2023), "Variable selection in linear regression models: choosing the
# best subset is not always the best choice": their high-dimensional settings, with the size chosen by mBIC2.
# The reference has the means of the authors' per-trial files (bips-hb/bsscomparison on GitHub). Their elastic
# nets, other criteria and stability selection are left out.
#   regsel run hanke-high.yaml --plugin hanke-high.py --check
title: Hanke and others, mBIC2 at n = 100 and m = 1000
reference: literature/hanke-high.csv
n: 100
m: 1000
intercept: false
rho: [0.35, 0.7]
snr: [0.05, 0.25, 0.42, 1.22, 2.07, 6]
N: 100
methods:
  # Its rows differ from theirs, and are shown untested. They stopped Gurobi after 180 s a size. Our search
  # finds large subsets that fit noise better, and mBIC2 prefers those; an exact search would too.
  - {name: BSS, budget: 0.05, label: BSS-mBIC2}
  - {name: FSS, label: FSS-mBIC2}
  - {name: refitted_lasso, label: Lasso-mBIC2}
metrics: [TP, FP, f1]
cases:
  - label: toeplitz
    beta: {x1: 1, x101: 1, x201: 1, x301: 1, x401: 1, x501: 1, x601: 1, x701: 1, x801: 1, x901: 1}
  - {label: block, correlation: block, block: 10, k: 10, pattern: ones}
