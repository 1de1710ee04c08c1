from .info import describe as describe
from .jobs import classify as classify
from .jobs import cluster as cluster
from .jobs import predict as predict
from .outputs import Outputs as Outputs
from .scoring import compare as compare
from .scoring import score as score
from .source import Source as Source
