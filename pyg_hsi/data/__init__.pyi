from .classes import ClassTable as ClassTable
from .labels import Labels as Labels
from .loader import PatchLoader as PatchLoader
from .patches import PatchDataset as PatchDataset
from .scene import Georeference as Georeference
from .scene import Scene as Scene
from .splits import split as split
from .windows import Window as Window
