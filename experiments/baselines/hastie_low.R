# configs/hastie-low.yaml's selections in R: one leaps search a trial serves four of the six methods.
# Usage: Rscript hastie_low.R TRIALS CORES. Prints each cell's accuracies.
suppressMessages(library(leaps))
settings <- as.integer(commandArgs(TRUE))
n <- 100
m <- 10
beta <- rep(1:0, each = 5)
threshold <- qf(0.95, 1, seq_len(n))

significant <- function(X, y, terms) {
  if (!length(terms)) return(terms)
  fit <- .lm.fit(cbind(1, X[, terms, drop = FALSE]), y)
  df <- n - length(terms) - 1
  f <- fit$coefficients^2 / diag(chol2inv(fit$qr, length(terms) + 1)) * df / sum(fit$residuals^2)
  terms[f[-1] >= threshold[df]]
}

one_trial <- function(root, sigma) {
  X <- matrix(rnorm(n * m), n) %*% root
  colnames(X) <- letters[1:m]
  y <- c(X %*% beta) + rnorm(n, sd = sigma)
  search <- summary(regsubsets(X, y, nvmax = m), matrix = FALSE)
  rss <- c(sum((y - mean(y))^2), search$rss)
  df <- n - 1 - 0:m
  least <- function(score) which(rbind(FALSE, search$which[, -1])[which.min(score), ])
  path <- regsubsets(X, y, nvmax = m, method = "backward")
  kept <- max(0, which(-diff(path$rss) / path$rss[-1] * df[-1] >= threshold[df[-1]]))
  swept <- Reduce(function(terms, j) significant(X, y, c(terms, j)), order(-abs(cor(X, y))), integer())
  adjusted <- least(rss / df)
  models <- list(
    adjusted, significant(X, y, adjusted), least(rss / rss[m + 1] * df[m + 1] - 2 * df),
    path$vorder[-1][seq_len(kept)] - 1, swept, least(n * log(rss) - log(n) * df)
  )
  vapply(models, setequal, TRUE, 1:5)
}

for (rho in c(0, 0.35, 0.7)) for (snr in exp(seq(log(0.05), log(6), length.out = 10))) {
  root <- chol(toeplitz(rho^(1:m - 1)))
  sigma <- sqrt(sum((root %*% beta)^2) / snr)
  right <- parallel::mclapply(seq_len(settings[1]), function(i) one_trial(root, sigma), mc.cores = settings[2])
  cat(rho, snr, 100 * rowMeans(simplify2array(right)), "\n")
}
