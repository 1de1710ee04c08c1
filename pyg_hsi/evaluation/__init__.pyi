from .experiments import benchmark as benchmark
from .results import Entry as Entry
from .results import Results as Results
from .scores import ClassScores as ClassScores
from .scores import ClusterScores as ClusterScores
from .tally import evaluate as evaluate
