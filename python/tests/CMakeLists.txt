set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python YOKE_TEST_DATA=${YOKE_TEST_DATA}
                MPIEXEC=$<$<TARGET_EXISTS:MPI::MPI_CXX>:${MPIEXEC_EXECUTABLE}>)
if(YOKE_BUILD_COMMAND)
  list(APPEND environment YOKE_COMMAND=$<TARGET_FILE:yoke_command>)
endif()

# Never built. It tells clang-tidy how to read the files of builds without MPI or CUDA.
add_library(only_linted_python OBJECT EXCLUDE_FROM_ALL ../src/interop/cuda_absent.cpp ../src/mpi_absent.cpp)
target_include_directories(only_linted_python PRIVATE ../src)
target_include_directories(only_linted_python SYSTEM PRIVATE ${NB_DIR}/include ${Python_INCLUDE_DIRS})
target_link_libraries(only_linted_python PRIVATE yoke::yoke)

# One entry for each file, and a second, with the label `gpu`, for its tests that need a GPU.
file(GLOB files CONFIGURE_DEPENDS *_test.py)
foreach(file IN LISTS files)
  string(REGEX REPLACE ".*/(.*)_test.py" "python.\\1" name ${file})
  set(pytest ${Python_EXECUTABLE} -B -m pytest ${file})
  add_test(NAME ${name} COMMAND ${pytest} -m "not gpu")
  add_test(NAME ${name}.Gpu COMMAND ${pytest} -m gpu)
  set_tests_properties(${name}.Gpu PROPERTIES LABELS gpu RESOURCE_LOCK gpu)
  set_tests_properties(${name} ${name}.Gpu PROPERTIES
    TIMEOUT 600 SKIP_RETURN_CODE 77
    ENVIRONMENT "${environment}")
endforeach()
