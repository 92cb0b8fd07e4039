# The 21 cells that Table 1 leaves empty, by exact search, with real Cp and BIC beside them.
title: Table 1 beyond m = 14
k: 5
n: 100
N: 1000
# The first three have the options that table1 explains.
methods:
  - MR2
  - {name: MR2t, alpha: 0.025, drop: weakest}
  - {name: Mlz, variance: rss}
  - Cp
  - BIC
cases:
  - {m: [15, 16, 20, 30, 40, 50]}
  - {m: 70, N: 200}
