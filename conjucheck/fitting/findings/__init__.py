"""From fitted models to the record of what they say. `summary.summarise` gathers it."""
