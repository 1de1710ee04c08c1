name: pyg-hsi
display_name: pyg_hsi
categories: [Annotation, IO, Segmentation]
contributions:
  commands:
    - id: pyg-hsi.read
      title: Open a hyperspectral cube or a map
      python_name: pyg_hsi.viewer.layers:get_reader
    - id: pyg-hsi.paint
      title: Paint labels and see the map
      python_name: pyg_hsi.viewer.qt.widget:PaintWidget
  readers:
    - command: pyg-hsi.read
      accepts_directories: true
      filename_patterns:
        ["*.hdr", "*.img", "*.dat", "*.raw", "*.bil", "*.bip", "*.bsq", "*.tif", "*.tiff", "*.jp2",
         "*.vrt", "*.mat", "*.npy", "*.npz", "*.h5", "*.hdf5", "*.he5", "*.nc", "*.nc4", "*.zarr"]
  widgets:
    - command: pyg-hsi.paint
      display_name: Paint and map
