from .areas import pixel_areas as pixel_areas
from .experiments.benchmark import benchmark as benchmark
from .experiments.results import Entry as Entry
from .experiments.results import Results as Results
from .scores import ClassScores as ClassScores
from .scores import ClusterScores as ClusterScores
from .tally import evaluate as evaluate
