# The installed tree. Nothing in it names its own place, so it can be moved.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

get_property(yoke_exported GLOBAL PROPERTY YOKE_EXPORTED_TARGETS)
add_custom_target(yoke_libraries)
add_dependencies(yoke_libraries ${yoke_exported})
install(TARGETS ${yoke_exported} EXPORT yoke-targets
        ARCHIVE DESTINATION ${CMAKE_INSTALL_LIBDIR}/yoke
        LIBRARY DESTINATION lib/yoke # where a program in bin looks for modules
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/yoke TYPE INCLUDE)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

if(YOKE_BUILD_COMMAND)
  # The link path finds a cluster's own MPI and HDF5.
  set_target_properties(yoke_command yoke_bench_command PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS yoke_command yoke_bench_command)
  install(FILES ${PROJECT_BINARY_DIR}/yoke.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME yoke)
endif()

# yoke_component(<name> <what a build needs to have it> <whether this one has it>...)
function(yoke_component name needs)
  set(found FALSE)
  if(${ARGN})
    set(found TRUE)
  endif()
  set(yoke_component_names ${yoke_component_names} ${name} PARENT_SCOPE)
  set(yoke_component_settings
      "${yoke_component_settings}set(yoke_${name}_FOUND ${found})\nset(_yoke_${name}_needs \"${needs}\")\n" PARENT_SCOPE)
endfunction()

yoke_component(cuda "nvcc ${yoke_least_cuda} or later and -DYOKE_WITH_CUDA=ON" YOKE_WITH_CUDA)
yoke_component(hip "ROCm and -DYOKE_WITH_HIP=ON" YOKE_WITH_HIP)
yoke_component(sycl "DPC++ and -DYOKE_WITH_SYCL=ON" YOKE_WITH_SYCL)
yoke_component(mpi "MPI installed and -DYOKE_WITH_MPI=ON" TARGET MPI::MPI_CXX)
yoke_component(nccl "CUDA and -DNCCL_ROOT=<folder>, or HIP and RCCL" YOKE_GPU_LANGUAGE AND YOKE_NCCL_INCLUDE_DIR)
yoke_component(nvshmem "CUDA and -DNVSHMEM_ROOT=<folder>" TARGET yoke_nvshmem)
yoke_component(clp "COIN-OR Clp installed and -DYOKE_WITH_CLP=ON" planner_has_clp)
yoke_component(lzf "liblzf installed (liblzf-dev)" TARGET liblzf::liblzf)
list(JOIN yoke_component_names ", " yoke_component_names)

string(REGEX MATCH "^[0-9]+" fmt_VERSION_MAJOR ${fmt_VERSION})
math(EXPR yoke_next_fmt "${fmt_VERSION_MAJOR} + 1")
set(yoke_cuda_major 0)
if(YOKE_WITH_CUDA)
  set(yoke_cuda_major ${CUDAToolkit_VERSION_MAJOR})
  set(yoke_cuda_version ${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR})
endif()

# In a folder of their own, so that find_package does not take the build folder for an installation.
set(yoke_config ${PROJECT_BINARY_DIR}/CMakeFiles/yoke-config)
configure_file(cmake/yoke-config.cmake.in ${yoke_config}.cmake @ONLY)
write_basic_package_version_file(${yoke_config}-version.cmake COMPATIBILITY SameMajorVersion)
set(yoke_config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/yoke)
install(FILES ${yoke_config}.cmake ${yoke_config}-version.cmake cmake/YokeKernels.cmake DESTINATION ${yoke_config_folder})
install(FILES cmake/YokeHip.cmake cmake/YokeSycl.cmake DESTINATION ${yoke_config_folder})
install(PROGRAMS cmake/yoke-add-probes DESTINATION ${yoke_config_folder})
install(DIRECTORY cmake/sycl DESTINATION ${yoke_config_folder})
install(EXPORT yoke-targets NAMESPACE yoke:: DESTINATION ${yoke_config_folder})
