yoke_add_library(discovery
  SOURCES discover.cpp nvlinks.cpp pcie_paths.cpp xgmi_links.cpp
  PUBLIC yoke::runtime yoke::topology
  PRIVATE PkgConfig::hwloc)
