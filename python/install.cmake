# What `pip install` adds to the Python sources.

install(TARGETS yoke_python_core DESTINATION yoke)
install(FILES ${package}/_core.pyi DESTINATION yoke)
set(commands yoke_command yoke_bench_command)
install(TARGETS yoke_command DESTINATION yoke/bin)
install(TARGETS yoke_bench_command DESTINATION yoke/bin OPTIONAL) # built only for a wheel
if(TARGET yoke_nvshmem)
  install(TARGETS yoke_nvshmem DESTINATION yoke/lib/yoke)
endif()

# dlopen searches the caller's run path, so this is how NVRTC is found in NVIDIA's wheel, beside yoke's own folder.
set(nvidia_wheels nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)
set_target_properties(yoke_python_core PROPERTIES INSTALL_RPATH "$ORIGIN/../${nvidia_wheels};$ORIGIN/lib/yoke")
set_target_properties(${commands} PROPERTIES INSTALL_RPATH $ORIGIN/../../${nvidia_wheels})
set_target_properties(yoke_python_core ${commands} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON) # for a cluster's own MPI

if(YOKE_BUNDLED_LICENCES)
  install(DIRECTORY ${YOKE_BUNDLED_LICENCES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
endif()
