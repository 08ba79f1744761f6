find_package(PkgConfig REQUIRED)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET GLOBAL hwloc>=2.1)

yoke_add_library(runtime
  SOURCES backend.cpp boxes.cpp copy.cpp device.cpp host.cpp integer_sum.cpp launch.cpp memory.cpp numa.cpp
          pageable_copier.cpp registry.cpp staging.cpp stream.cpp
  PUBLIC yoke::core
  PRIVATE PkgConfig::hwloc)
