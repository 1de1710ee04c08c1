from .builder import SceneGraph as SceneGraph
from .label_region_graph import LabelRegionGraph as LabelRegionGraph
from .pixel_graph import PixelGraph as PixelGraph
from .slic_graph import SLICGraph as SLICGraph
from .spectral import Projection as Projection
from .spectral import SpectralStatistics as SpectralStatistics
