"""From a PyMC model and its draws to a normalised log density. Only this part imports PyMC."""
