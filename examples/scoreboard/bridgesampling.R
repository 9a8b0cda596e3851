# R's bridgesampling on 4,000 independent posterior draws, with the error that it states.
# Its arguments are X, y and rng.

evidence <- function(X, y, rng) {
  set.seed(rng)
  p <- ncol(X)
  root <- chol(crossprod(X) + diag(p))
  centre <- drop(chol2inv(root) %*% crossprod(X, y))
  tau <- rgamma(4000, 2 + length(y) / 2, 1 + (sum((y - X %*% centre)^2) + sum(centre^2)) / 2)
  beta <- t(backsolve(root, matrix(rnorm(4000 * p), p))) / sqrt(tau)
  draws <- cbind(sweep(beta, 2, centre, "+"), tau)
  colnames(draws) <- c(paste0("beta", seq_len(p)), "tau")

  log_joint <- function(theta, data) {
    beta <- theta[seq_len(p)]
    sum(dnorm(c(y - X %*% beta, beta), sd = theta[p + 1]^-0.5, log = TRUE)) +
      dgamma(theta[p + 1], 2, 1, log = TRUE)
  }
  found <- bridgesampling::bridge_sampler(
    draws,
    log_posterior = log_joint, data = NULL, silent = TRUE,
    lb = setNames(c(rep(-Inf, p), 0), colnames(draws)),
    ub = setNames(rep(Inf, p + 1), colnames(draws))
  )
  list(log_evidence = found$logml, standard_error = bridgesampling::error_measures(found)$cv)
}

cases <- file("stdin", open = "r")
while (length(line <- readLines(cases, n = 1)) > 0) {
  claim <- do.call(evidence, jsonlite::fromJSON(line))
  cat(jsonlite::toJSON(claim, digits = I(17), auto_unbox = TRUE), "\n", sep = "")
  flush(stdout())
}
