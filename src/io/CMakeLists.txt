find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
if(HDF5_VERSION VERSION_GREATER_EQUAL 1.11 AND HDF5_VERSION VERSION_LESS 1.12.1)
  message(FATAL_ERROR "HDF5 ${HDF5_VERSION} lacks H5Pset_file_locking; use 1.10.7 or a later 1.10, or else 1.12.1 or later")
endif()
find_package(PNG 1.6 REQUIRED)

yoke_add_library(io
  SOURCES array.cpp array_file.cpp cf_attributes.cpp cf_decoder.cpp colour_map.cpp convert.cpp file.cpp file_format.cpp
          hdf5_dataset.cpp hdf5_library.cpp hdf5_reader.cpp hdf5_sources.cpp hdf5_writer.cpp links.cpp
          netcdf_records.cpp npy_header.cpp
          npy_reader.cpp npy_writer.cpp open_array.cpp output_file.cpp outputs.cpp picture.cpp plane_picture.cpp
          same_files.cpp target.cpp xdmf.cpp
  PUBLIC yoke::comm
  PRIVATE HDF5::HDF5 PNG::PNG)
# So that unpacking a NetCDF variable gives the same bits on hosts that have a fused multiply and add.
target_compile_options(yoke_io PRIVATE -ffp-contract=off)

find_package(liblzf CONFIG QUIET GLOBAL)
if(liblzf_FOUND)
  target_sources(yoke_io PRIVATE lzf_filter.cpp)
  target_link_libraries(yoke_io PRIVATE liblzf::liblzf)
else()
  target_sources(yoke_io PRIVATE lzf_absent.cpp)
endif()
