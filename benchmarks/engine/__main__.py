"""The engine's targets, then every public function beside its fastest peer or its floor."""

from itertools import chain

from benchmarks.engine import choice, covariances, distributions, fits, targets
from benchmarks.timing import run_races

targets.main(__doc__)
print()
run_races(chain(*(part.races() for part in (fits, distributions, choice, covariances))), __doc__)
