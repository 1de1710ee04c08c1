"""A reader for each container of arrays: ENVI, GDAL, HDF5, NetCDF, MATLAB and NumPy."""
