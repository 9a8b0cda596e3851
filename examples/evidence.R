# A subject in R. Check it with:
#
#     conjucheck validate --command "Rscript examples/evidence.R"
#
# conjucheck writes one case a line to standard input, as JSON, and reads one claim a line back.

posterior <- function(X, y, V, mu0, Lambda0, a0, b0) {
  n <- length(y)
  root_V <- chol(V)
  root_0 <- chol(Lambda0)
  A <- rbind(backsolve(root_V, X, transpose = TRUE), root_0)
  b <- c(backsolve(root_V, y, transpose = TRUE), root_0 %*% mu0)

  decomposition <- qr(A, tol = 0)
  a_n <- a0 + n / 2
  b_n <- b0 + sum(qr.resid(decomposition, b)^2) / 2
  log_det <- function(root) sum(log(abs(diag(root))))
  list(
    mu_n = qr.coef(decomposition, b),
    Lambda_n = crossprod(A),
    a_n = a_n,
    b_n = b_n,
    log_evidence = log_det(root_0) - log_det(root_V) - log_det(qr.R(decomposition)) -
      n / 2 * log(2 * pi) + lgamma(a_n) - lgamma(a0) + a0 * log(b0) - a_n * log(b_n)
  )
}

cases <- file("stdin", open = "r")
while (length(line <- readLines(cases, n = 1)) > 0) {
  case <- jsonlite::fromJSON(line)
  claim <- tryCatch(
    do.call(posterior, case[names(formals(posterior))]),
    error = function(e) list(error = paste("raised", conditionMessage(e)))
  )
  # All the digits that jsonlite will write. Its default of 4 decimals would fail every case.
  cat(jsonlite::toJSON(claim, digits = I(17), auto_unbox = TRUE), "\n", sep = "")
  flush(stdout())
}
