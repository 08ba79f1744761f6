yoke_add_library(core
  SOURCES deadline.cpp error.cpp index.cpp notice.cpp size.cpp version.cpp
  PUBLIC Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS YOKE_VERSION="${PROJECT_VERSION}")
