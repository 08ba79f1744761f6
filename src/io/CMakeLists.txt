find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(PNG 1.6 REQUIRED)

yoke_add_library(io
  SOURCES array.cpp array_file.cpp colour_map.cpp convert.cpp file.cpp hdf5_library.cpp hdf5_reader.cpp hdf5_writer.cpp npy_header.cpp
          npy_reader.cpp npy_writer.cpp open_array.cpp output_file.cpp picture.cpp xdmf.cpp
  PUBLIC yoke::core
  PRIVATE HDF5::HDF5 PNG::PNG)
