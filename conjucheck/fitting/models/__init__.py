"""From the table and the specification to fitted models: X and y, the prior, and V."""
