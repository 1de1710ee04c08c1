from .launch import label as label
from .launch import paint as paint
from .live_map import LiveMap as LiveMap
from .painting import Painting as Painting
