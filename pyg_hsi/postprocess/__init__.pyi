from .objects import ObjectClasses as ObjectClasses
from .objects import ObjectPool as ObjectPool
from .polygons import Polygons as Polygons
from .polygons import to_polygons as to_polygons
from .sieve import remove_small_regions as remove_small_regions
