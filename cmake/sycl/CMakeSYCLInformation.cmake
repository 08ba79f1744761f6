# How DPC++ compiles and links.

set(yoke_sycl_flags -fsycl -std=c++20
  -fsycl-device-code-split=per_kernel # so that a program translates only the kernels that it runs
  -fno-sycl-id-queries-fit-in-int
  -Wno-pass-failed # a functor's loops for the cpu back end need not vectorise
  # The same bits as on every other back end.
  -ffp-model=precise -ffp-contract=off -Wno-overriding-option -foffload-fp32-prec-div -foffload-fp32-prec-sqrt)
if(YOKE_SYCL_TARGETS)
  list(JOIN YOKE_SYCL_TARGETS , yoke_sycl_targets)
  list(APPEND yoke_sycl_flags -fsycl-targets=${yoke_sycl_targets})
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU) # both compilers must see one standard library, and conda's brings another
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-libgcc-file-name OUTPUT_VARIABLE yoke_libgcc)
  cmake_path(GET yoke_libgcc PARENT_PATH yoke_gcc_folder)
  list(APPEND yoke_sycl_flags --gcc-install-dir=${yoke_gcc_folder} --sysroot=/)
endif()
list(JOIN yoke_sycl_flags " " yoke_sycl_words)
set(yoke_sycl "<CMAKE_SYCL_COMPILER> ${yoke_sycl_words}")

# The runtime is beside the compiler, where the loader does not look.
cmake_path(GET CMAKE_SYCL_COMPILER PARENT_PATH yoke_sycl_root)
cmake_path(GET yoke_sycl_root PARENT_PATH yoke_sycl_root)
set(YOKE_SYCL_INCLUDE_DIR ${yoke_sycl_root}/include CACHE INTERNAL "For scripts/tidy.py")
include(${CMAKE_CURRENT_LIST_DIR}/RuntimeFlags.cmake)
_yoke_sycl_runtime_flags(yoke_sycl_runtime ${yoke_sycl_root})
# Unlike the older kind of run path, the new one yields to LD_LIBRARY_PATH.
set(yoke_sycl_link "-Wl,--enable-new-dtags <LINK_FLAGS> <OBJECTS> -o <TARGET> <LINK_LIBRARIES> ${yoke_sycl_runtime}")

if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES ccache) # which cannot read the preprocessor's output for two passes
  list(JOIN CMAKE_CXX_COMPILER_LAUNCHER " " yoke_sycl_launcher)
  set(yoke_sycl_launcher "env CCACHE_DEPEND=1 ${yoke_sycl_launcher}")
endif()

set(CMAKE_SYCL_COMPILE_OBJECT "${yoke_sycl_launcher} ${yoke_sycl} <DEFINES> <INCLUDES> <FLAGS> -o <OBJECT> -c <SOURCE>")
set(CMAKE_SYCL_LINK_EXECUTABLE "${yoke_sycl} <FLAGS> ${yoke_sycl_link}")
set(CMAKE_SYCL_CREATE_SHARED_LIBRARY
    "${yoke_sycl} -shared <LANGUAGE_COMPILE_FLAGS> <SONAME_FLAG><TARGET_SONAME> ${yoke_sycl_link}")
set(CMAKE_SYCL_CREATE_SHARED_MODULE "${yoke_sycl} -shared <LANGUAGE_COMPILE_FLAGS> ${yoke_sycl_link}")

# The rest is as for C++.
foreach(yoke_name IN ITEMS
    DEPFILE_FLAGS_CXX CXX_DEPFILE_FORMAT CXX_DEPENDS_USE_COMPILER INCLUDE_FLAG_CXX INCLUDE_SYSTEM_FLAG_CXX
    CXX_COMPILE_OPTIONS_PIC CXX_COMPILE_OPTIONS_PIE CXX_COMPILE_OPTIONS_WARNING_AS_ERROR
    CXX_IMPLICIT_INCLUDE_DIRECTORIES CXX_IMPLICIT_LINK_DIRECTORIES CXX_IMPLICIT_LINK_LIBRARIES
    CXX_ARCHIVE_CREATE CXX_ARCHIVE_APPEND CXX_ARCHIVE_FINISH CXX_LINKER_WRAPPER_FLAG CXX_LINKER_WRAPPER_FLAG_SEP
    EXECUTABLE_RUNTIME_CXX_FLAG EXECUTABLE_RUNTIME_CXX_FLAG_SEP EXE_EXPORTS_CXX_FLAG
    SHARED_LIBRARY_RUNTIME_CXX_FLAG SHARED_LIBRARY_RUNTIME_CXX_FLAG_SEP SHARED_LIBRARY_SONAME_CXX_FLAG)
  string(REPLACE CXX SYCL yoke_sycl_name ${yoke_name})
  set(CMAKE_${yoke_sycl_name} "${CMAKE_${yoke_name}}")
endforeach()
set(CMAKE_SYCL_FLAGS_DEBUG_INIT "-g")
set(CMAKE_SYCL_FLAGS_RELEASE_INIT "-O2 -DNDEBUG")
set(CMAKE_SYCL_FLAGS_RELWITHDEBINFO_INIT "-O2 -g -DNDEBUG")
cmake_initialize_per_config_variable(CMAKE_SYCL_FLAGS "Flags used by the SYCL compiler")
set(CMAKE_SYCL_INFORMATION_LOADED 1)
