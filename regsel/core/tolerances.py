"""How close counts as equal. Both engines use these, so they break ties and find rank alike."""

# A column is redundant when less than this share of its length lies outside the others' span.
# The least share in NIST's Filip, which has full rank, is 6e-8.
RANK_TOLERANCE = 1e-10
# An RSS below this share of the total sum of squares is an exact fit, and is raised to that share.
EXACT_FIT = 1e-22
# Scores are tied within this times √(tss / RSS), relatively, which is how their rounding error grows.
# The smaller model wins, then the one with earlier terms.
TIE_TOLERANCE = 1e-12
# Likewise for a stepping method's terms, compared by the root of the share of the RSS that each explains.
STEP_TOLERANCE = 1e-10
# Cross-products lose a factor 1/λ of precision, where λ is the correlation matrix's least eigenvalue.
LEAST_EIGENVALUE = 1e-4
