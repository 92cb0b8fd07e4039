# Do 95% intervals hold after selection? `coverage` is of the usual ones, and `adjusted_coverage` of select's.
k: 5
m: 20
n: 100
N: 200
pattern: ones
rho: 0.5
sigma: [1.0, 4.0]  # every true term is found; many are missed
methods: [BIC, stepwise]
metrics: [coverage, adjusted_coverage]
