# Compiles through ccache where it is installed, unless a launcher was chosen or yoke is part of another project.
find_program(YOKE_CCACHE ccache)

if(YOKE_CCACHE AND PROJECT_IS_TOP_LEVEL)
  foreach(language CXX CUDA HIP)
    if(NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER)
      # With paths relative to the source folder, all clones share their results.
      set(CMAKE_${language}_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${YOKE_CCACHE})
    endif()
  endforeach()
endif()
