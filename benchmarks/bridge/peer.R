# Run bridgesampling's two methods on stored draws: Rscript peer.R FOLDER
suppressPackageStartupMessages(library(bridgesampling))

folder <- commandArgs(trailingOnly = TRUE)[1]
job <- jsonlite::fromJSON(file.path(folder, "job.json"))
shape <- job$shape  # d, draw, chain, repeat
draws <- array(readBin(file.path(folder, "draws.bin"), "double", prod(shape)), shape)

densities <- list(
  conjugate = function(x, data) {
    sd <- exp(-x[1] / 2)
    beta <- x[-1]
    dgamma(exp(x[1]), 2.5, 1.5, log = TRUE) + x[1] +
      sum(dnorm(beta, 0.25, sd * sqrt(2), log = TRUE)) +
      sum(dnorm(data$y, data$X %*% beta, sd, log = TRUE))
  },
  logistic = function(x, data) {
    eta <- data$X %*% x
    sum(dnorm(x, 0, 10, log = TRUE)) + sum(data$y * eta - log1p(exp(eta)))
  },
  hierarchical = function(x, data) {
    theta <- x[-(1:2)]
    dnorm(x[1], log = TRUE) - x[2] - exp(-x[2]) +
      sum(dnorm(theta, x[1], exp(x[2] / 2), log = TRUE)) + sum(dnorm(data$y, theta, log = TRUE))
  },
  funnel = function(x, data) {
    dnorm(x[10], 0, 3, log = TRUE) + sum(dnorm(x[1:9], 0, exp(x[10] / 2), log = TRUE))
  },
  student = function(x, data) {
    lgamma(6.5) - lgamma(1.5) - 5 * log(3 * pi) + sum(log(diag(data$A))) -
      6.5 * log1p(sum((data$A %*% x)^2) / 3)
  },
  skewed = function(x, data) {
    u <- data$A %*% x
    sum(u - exp(u))
  }
)
density <- densities[[job$family]]
stopifnot(abs(density(draws[, 1, 1, 1], job$data) - job$first_value) < 1e-4)

labels <- paste0("x", seq_len(shape[1]))
unbounded <- setNames(rep(Inf, shape[1]), labels)

estimate <- function(index, method, log_posterior) {
  chains <- coda::mcmc.list(lapply(seq_len(shape[3]), function(chain) {
    coda::mcmc(`colnames<-`(t(draws[, , chain, index]), labels))
  }))
  time <- system.time(gcFirst = FALSE, fit <- bridge_sampler(
    chains, log_posterior = log_posterior, data = job$data, lb = -unbounded, ub = unbounded,
    method = method, silent = TRUE
  ))
  c(fit$logml, time[["user.self"]] + time[["sys.self"]])
}

set.seed(1)
results <- lapply(c(normal = "normal", warp3 = "warp3"), function(method) {
  calls <- 0  # an untimed run counts the evaluations and warms R up
  estimate(1, method, function(x, data) {
    calls <<- calls + 1
    density(x, data)
  })
  runs <- sapply(seq_len(shape[4]), estimate, method, density)
  list(log_evidence = runs[1, ], seconds = runs[2, ], evaluations = calls)
})
results$version <- as.character(packageVersion("bridgesampling"))
jsonlite::write_json(results, file.path(folder, "results.json"), digits = NA)
