# Krokhin and Kuzmenko's five methods, and BIC, on the data of Hastie, Tibshirani and Tibshirani's "low"
# setting. None of these methods is theirs, and the fits here have an intercept, so this reproduces none
# of their results. `regsel init hastie` gives their own study.
title: Classical methods in the low setting of Hastie, Tibshirani and Tibshirani
n: 100
m: 10
k: 5
N: 1000
pattern: ones  # their other patterns are spaced, falling and decaying
rho: [0.0, 0.35, 0.7]
snr: [0.05, 0.0851, 0.1449, 0.2466, 0.4198, 0.7146, 1.2164, 2.0707, 3.5248, 6.0]  # evenly spaced logarithms
methods: [MR2, MR2t, Mlz, BWE, SWP, BIC]
metrics: [test_error]
