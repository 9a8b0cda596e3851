"""Linear regression in PyMC: the models, their log density, and NUTS on it.

Nothing here uses a conjugate update. Whatever is known of a posterior is learnt from PyMC's log
density and its derivatives.
"""
