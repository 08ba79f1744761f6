find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind 3.1 CONFIG REQUIRED)

# With nanobind's own code in its package `nanobind-backend`, one binary serves Python 3.11 and all later versions.
nanobind_add_module(yoke_python_core BACKEND_MODULE nanobind_backend STABLE_ABI_VERSION 3.11 NB_SUPPRESS_WARNINGS NOSTRIP
  src/actions.cpp
  src/devices.cpp
  src/errors.cpp
  src/fields.cpp
  src/files.cpp
  src/interop/dlpack.cpp
  src/interop/whole_arrays.cpp
  src/module.cpp
  src/solver.cpp
  src/tables.cpp
  src/steps.cpp
  src/team.cpp
  src/topology.cpp
  src/watch.cpp
)
target_link_libraries(yoke_python_core PRIVATE yoke::yoke fmt::fmt)
if(TARGET MPI::MPI_CXX)
  target_sources(yoke_python_core PRIVATE src/mpi.cpp)
  target_link_libraries(yoke_python_core PRIVATE MPI::MPI_CXX)
else()
  target_sources(yoke_python_core PRIVATE src/mpi_absent.cpp)
endif()
target_include_directories(yoke_python_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(yoke_python_core PRIVATE src)
if(YOKE_WITH_CUDA)
  target_sources(yoke_python_core PRIVATE src/interop/cuda.cpp)
  target_link_libraries(yoke_python_core PRIVATE CUDA::cudart_static)
else()
  target_sources(yoke_python_core PRIVATE src/interop/cuda_absent.cpp)
endif()

# Apart from the module, whose options are for the host's compiler.
add_library(yoke_python_kernels STATIC src/cells.cpp)
yoke_kernel_sources(src/cells.cpp)
target_link_libraries(yoke_python_kernels PRIVATE yoke::stencil)
yoke_enable_warnings(yoke_python_kernels)
target_link_libraries(yoke_python_core PRIVATE yoke_python_kernels)

# Hides the static CUDA runtime from other packages, which bring their own.
target_link_options(yoke_python_core PRIVATE LINKER:--exclude-libs=ALL)
yoke_enable_warnings(yoke_python_core)

# The package as it is imported from the build folder: the module, its stub, and links to the Python sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/yoke)
set_target_properties(yoke_python_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
nanobind_add_stub(yoke_python MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package} DEPENDS yoke_python_core)

file(GLOB old_links ${package}/*)
list(FILTER old_links EXCLUDE REGEX "/_core[.][^/]*$")
file(REMOVE_RECURSE ${old_links} ${package}/__pycache__)
file(MAKE_DIRECTORY ${package})
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/yoke yoke/*)
foreach(name IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/yoke/${name} ${package}/${name} SYMBOLIC)
endforeach()

if(SKBUILD)
  include(install.cmake)
endif()

if(YOKE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
