"""The proposal: an invertible map to a standard normal, learnt from draws and their densities.

Points are columns here, (d, m): NumPy is several times faster along the long axis.
"""
