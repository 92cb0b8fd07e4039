# Table 1's cells with the methods as the paper's text defines them, at alpha 0.05.
# Only MR2 agrees with the published table, so --check fails, as it should.
title: Table 1 with the methods as defined
reference: paper/table1.csv
n: 100
N: 1000
methods:
  - MR2
  - MR2t
  - Mlz  # Mallows' Cp
  - {name: Mlz, variance: ml, label: Mlz-eq11}  # equation (11) as printed, which divides by n
  - BWE
  - SWP
cases:
  - {k: 2, m: 3}
  - {k: 3, m: 4}
  - {k: 5, m: [5, 6, 7, 8, 9, 10, 11, 12, 13, 14]}
  - {k: 5, m: [15, 16, 20, 30, 40, 50, 70], methods: [BWE, SWP]}
