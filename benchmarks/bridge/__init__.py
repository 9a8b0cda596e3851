"""The bridge sampler beside R's bridgesampling, and the coverage of its intervals."""
