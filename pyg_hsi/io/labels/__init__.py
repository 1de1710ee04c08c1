"""Labels from rasters, pictures, vectors and regions of interest, put on a scene's grid."""
