from .maps.rasters import MAP_ENDINGS as MAP_ENDINGS
from .maps.rasters import map_files as map_files
from .maps.rasters import open_confidence as open_confidence
from .maps.rasters import open_map as open_map
from .maps.rasters import read_map as read_map
from .maps.rasters import write_map as write_map
from .scene_lists import SceneEntry as SceneEntry
