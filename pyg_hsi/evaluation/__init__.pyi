from .experiments import benchmark as benchmark
from .metrics import ClassScores as ClassScores
from .metrics import ClusterScores as ClusterScores
from .metrics import evaluate as evaluate
from .results import Entry as Entry
from .results import Results as Results
