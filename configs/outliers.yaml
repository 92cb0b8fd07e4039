# How selection holds up as outliers grow. `evidence` sets rows aside; BIC and BWE fit them all.
k: 5
m: 20
n: 200
N: 1000
pattern: ones
rho: 0.5
sigma: 1.0
outliers: [0.0, 0.05, 0.1, 0.2]  # the share of rows whose y is shifted by 10 to 30 sigma
methods: [evidence, BIC, BWE]
