# The "low" setting of Hastie, Tibshirani and Tibshirani's comparison of best subset, forward stepwise
# and the lasso. They tuned each method on a separate validation set. Here each method uses its own
# rule on the training rows alone, so the curves are comparable with theirs but not the same.
title: The low setting of Hastie, Tibshirani and Tibshirani
n: 100
m: 10
k: 5
N: 1000
pattern: ones  # their other patterns are spaced, falling and decaying
rho: [0.0, 0.35, 0.7]
snr: [0.05, 0.0851, 0.1449, 0.2466, 0.4198, 0.7146, 1.2164, 2.0707, 3.5248, 6.0]  # evenly spaced logarithms
methods: [MR2, MR2t, Mlz, BWE, SWP, BIC]  # lasso and relaxed_lasso add about 10 ms a trial each
metrics: [test_error]
