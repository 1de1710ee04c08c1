from .confusion import plot_confusion as plot_confusion
from .embedding import plot_tsne as plot_tsne
from .embedding import sample_features as sample_features
from .history import plot_history as plot_history
from .maps import plot_maps as plot_maps
from .picture import Picture as Picture
from .preview import false_colour as false_colour
from .spectra import plot_scene as plot_scene
