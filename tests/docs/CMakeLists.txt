# A file for each page's samples, so that its #include lines are tested too. They are compiled, and not run.
add_library(page_samples OBJECT
  collectives.cpp cpp_tutorial.cpp files.cpp montecarlo.cpp readme.cpp runtime.cpp sim.cpp solver.cpp tables.cpp
  topology.cpp tuning.cpp)
target_link_libraries(page_samples PRIVATE yoke::yoke)

# Each public header, alone in a file.
file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
     ${PROJECT_SOURCE_DIR}/include/yoke/*.hpp ${PROJECT_SOURCE_DIR}/include/yoke/*/*.hpp)
if(TARGET MPI::MPI_CXX)
  target_sources(page_samples PRIVATE models.cpp)
  target_link_libraries(page_samples PRIVATE MPI::MPI_CXX)
else()
  list(REMOVE_ITEM headers yoke/mpi.hpp)
endif()
foreach(header IN LISTS headers)
  file(CONFIGURE OUTPUT alone/${header}.cpp CONTENT "#include <${header}>\n")
  target_sources(page_samples PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/alone/${header}.cpp)
endforeach()

# Reading the standard library would be most of the cost.
target_precompile_headers(page_samples PRIVATE <chrono> <cmath> <functional> <memory> <span> <string> <variant> <vector>)
target_compile_options(page_samples PRIVATE -O0)
yoke_enable_warnings(page_samples)
# clang-tidy cannot read that header, so it is told of the samples elsewhere.
set_target_properties(page_samples PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

yoke_add_python_test(docs docs_test.py ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
add_test(NAME docs.chart COMMAND ${YOKE_PYTHON} ${PROJECT_SOURCE_DIR}/scripts/draw_peers.py --check)

if(YOKE_BUILD_PYTHON AND Python_EXECUTABLE)
  add_test(NAME docs.python
           COMMAND ${Python_EXECUTABLE} -B -m pytest -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python_samples_test.py)
  set_tests_properties(docs.python PROPERTIES TIMEOUT 600 ENVIRONMENT PYTHONPATH=${PROJECT_BINARY_DIR}/python)
endif()
