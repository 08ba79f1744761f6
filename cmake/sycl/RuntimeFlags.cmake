# Sets `result` to the flags by which a program finds the SYCL runtime in `root`/lib.
#
# That folder may hold much else: conda's has a C++ library, hwloc and zlib. They would replace the ones that the program
# and its MPI were compiled for. So the C++ compiler's own folders that have any of the same libraries go before it, for
# the linker and for the loader. Its others stay out, because one may hold the stubs of a driver.
function(_yoke_sycl_runtime_flags result root)
  file(GLOB brought RELATIVE ${root}/lib ${root}/lib/lib*.so*)
  file(REAL_PATH ${root} real_root)
  set(folders)
  foreach(folder IN LISTS CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
    file(REAL_PATH ${folder} folder)
    cmake_path(IS_PREFIX real_root ${folder} is_within_root)
    file(GLOB another_runtime ${folder}/libsycl.so*) # which must not replace this compiler's
    if(is_within_root OR another_runtime)
      continue()
    endif()
    foreach(name IN LISTS brought)
      if(EXISTS ${folder}/${name})
        list(APPEND folders ${folder})
      endif()
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES folders)

  set(flags)
  foreach(folder IN LISTS folders ITEMS ${root}/lib)
    string(APPEND flags " -L\"${folder}\" -Wl,-rpath,\"${folder}\"")
  endforeach()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()
