separate_arguments(yoke_sycl_own_flags UNIX_COMMAND "${CMAKE_SYCL_FLAGS}")
execute_process(COMMAND ${CMAKE_SYCL_COMPILER} ${yoke_sycl_flags} ${yoke_sycl_own_flags}
                        -c -x c++ /dev/null -o ${CMAKE_PLATFORM_INFO_DIR}/sycl.o
                RESULT_VARIABLE yoke_sycl_failed ERROR_VARIABLE yoke_sycl_complaint)
if(yoke_sycl_failed)
  message(FATAL_ERROR "${CMAKE_SYCL_COMPILER} cannot compile SYCL for the targets \"${YOKE_SYCL_TARGETS}\":\n"
                      "${yoke_sycl_complaint}")
endif()

# The runtime says nothing of a driver that fails to load, so the CPU would just be missing.
set(yoke_sycl_tbb ${yoke_sycl_root}/lib/intel-ocl-cpu/libtbb.so.12)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libstdc++.so.6
                OUTPUT_VARIABLE yoke_cxx_library OUTPUT_STRIP_TRAILING_WHITESPACE)
if(EXISTS ${yoke_sycl_tbb} AND EXISTS "${yoke_cxx_library}")
  file(STRINGS ${yoke_sycl_tbb} yoke_sycl_lacking REGEX "^(CXXABI|GLIBCXX)_[0-9.]+$")
  file(STRINGS ${yoke_cxx_library} yoke_cxx_versions REGEX "^(CXXABI|GLIBCXX)_[0-9.]+$")
  list(REMOVE_ITEM yoke_sycl_lacking ${yoke_cxx_versions})
  if(yoke_sycl_lacking)
    message(WARNING "SYCL will find GPUs but no CPU: ${yoke_sycl_tbb} needs ${yoke_sycl_lacking}, which the C++ library of "
                    "${CMAKE_CXX_COMPILER} lacks. Point that link at Intel's own build of TBB, or use a newer compiler.")
  endif()
endif()
