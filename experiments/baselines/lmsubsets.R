# Times lmSubsets on the same file as lmselect.R.
# Usage: Rscript lmsubsets.R FILE n m. Prints a line a problem: CPU ms, then the least RSS of each size from 1.
library(lmSubsets)
args <- commandArgs(TRUE)
shape <- as.integer(args[3:2]) + 1:0
cells <- readBin(args[1], "double", file.size(args[1]) / 8)
for (one in split(cells, (seq_along(cells) - 1) %/% prod(shape))) {
  rows <- matrix(one, ncol = shape[1], byrow = TRUE)
  X <- cbind(1, rows[, -shape[1]])
  colnames(X) <- seq_len(ncol(X))
  times <- c()
  while (sum(times) < 0.03) {
    took <- system.time(fit <- lmSubsets_fit(X, rows[, shape[1]]), gcFirst = FALSE)
    times <- c(times, took[["user.self"]])
  }
  cat(1000 * mean(times), format(tail(fit$submodel$RSS, shape[1] - 1), digits = 15), "\n")
}
