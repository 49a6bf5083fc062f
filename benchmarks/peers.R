# Rscript peers.R JOB TABLE SECONDS
# Fits once, then again for that many seconds. Prints the shortest time, and then the answer.

jobs <- list(
  penicillin = list(
    package = "lme4",
    fit = function(table) lmer(diameter ~ (1 | plate) + (1 | sample), table),
    answer = function(model) sqrt(VarCorr(model)$plate[1])
  ),
  insteval = list(
    package = "lme4",
    fit = function(table) {
      lmer(y ~ service + (1 | s) + (1 | d) + (1 | dept), table, control = lmerControl(calc.derivs = FALSE))
    },
    answer = function(model) REMLcrit(model)
  ),
  bcg = list(
    package = "metafor",
    fit = function(table) rma(effect ~ latitude, sei = se, data = table),
    answer = function(model) sqrt(model$tau2)
  ),
  trees = list(
    package = "mgcv",
    fit = function(table) gam(Volume ~ s(Girth, bs = "ps") + s(Height, bs = "ps"), data = table, method = "REML"),
    answer = function(model) sigma(model)
  )
)

arguments <- commandArgs(trailingOnly = TRUE)
job <- jobs[[arguments[1]]]
suppressMessages(library(job$package, character.only = TRUE))
table <- read.csv(arguments[2])

times <- c()
repeat {
  started <- Sys.time()
  model <- job$fit(table)
  times <- c(times, as.numeric(Sys.time() - started, units = "secs"))
  if (sum(times[-1]) >= as.numeric(arguments[3])) break
}
cat(sprintf("%.12g", c(min(times), job$answer(model))), "\n")
