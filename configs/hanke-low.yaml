# Hanke, Dijkstra, Foraita and Didelez (2023), "Variable selection in linear regression models: choosing the
# best subset is not always the best choice": their low-dimensional, independent setting. The reference has the
# means of the authors' per-trial files (bips-hb/bsscomparison on GitHub). Their elastic nets are left out.
# They tune nothing: hanke-low.py scores whole paths. BIC picks the fit that the other measures describe.
#   regsel run hanke-low.yaml --plugin hanke-low.py --check
title: Hanke and others, whole paths at n = 1000 and m = 100
reference: literature/hanke-low.csv
n: 1000
m: 100
k: 10
pattern: ones
intercept: false
snr: [0.05, 0.09, 0.14, 0.25, 0.42, 0.71, 1.22, 2.07, 3.52, 6]
N: 100
budget: 1.0e8  # about 0.1 s a trial. They gave Gurobi 300 s a size.
methods:
  - {name: best_subset, min_size: 1, max_size: 15, tune: bic, label: bs}
  - {name: forward, min_size: 1, max_size: 15, tune: bic, label: fs}
  - {name: lasso, tune: bic, label: lasso_entry_order}
metrics:
  - {name: true_at_size, size: 5, label: TP_at_size_5}
  - {name: true_at_size, size: 10, label: TP_at_size_10}
  - {name: true_at_size, size: 15, label: TP_at_size_15}
  - best_F1_on_path
