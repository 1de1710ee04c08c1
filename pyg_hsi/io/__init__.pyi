from .maps import MAP_ENDINGS as MAP_ENDINGS
from .maps import map_files as map_files
from .maps import open_confidence as open_confidence
from .maps import open_map as open_map
from .maps import read_map as read_map
from .maps import write_map as write_map
from .scene_lists import SceneEntry as SceneEntry
