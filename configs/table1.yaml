# Table 1 of Krokhin and Kuzmenko: how often each method selects exactly the true regressors.
# The paper states no coefficients, noise or significance levels. Those here were fitted to its
# table, so agreement is a reconstruction, not an independent confirmation.
title: Table 1 of Krokhin and Kuzmenko, reconstructed
reference: paper/table1.csv
n: 100
N: 1000
seed: 1
pattern: paper  # coefficients 2, 3, ..., k+1
sigma: 0.5
methods:
  - MR2
  # Drops only the least significant term, once. The default drops all insignificant ones.
  - {name: MR2t, alpha: 0.025, drop: weakest}
  # Not Mallows' Cp: s² is the undivided RSS, a penalty so heavy that no useless term gets in.
  - {name: Mlz, variance: rss}
  # s² is RSS/n. The default is RSS/(n-p).
  - &BWE {name: BWE, alpha: 0.01, variance: ml}
  - &SWP {name: SWP, alpha: 0.025}
cases:
  - {k: 2, m: 3}
  - {k: 3, m: 4}
  - {k: 5, m: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14]}
  # The paper's all-subsets methods stop at m = 14. table1-extended goes on.
  - {k: 5, m: [15, 16, 20, 30, 40, 50, 70], methods: [*BWE, *SWP]}
