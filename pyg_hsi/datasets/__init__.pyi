from .catalogue import DATASETS as DATASETS
from .catalogue import Dataset as Dataset
from .files import data_folder as data_folder
from .scene_dataset import SceneDataset as SceneDataset
