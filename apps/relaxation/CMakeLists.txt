# Jacobi's sweeps, and the loading of a problem, which the commands and the benchmarks share.
add_library(yoke_relaxation STATIC loading.cpp relaxation_2d.cpp relaxation_3d.cpp residual.cpp rounding.cpp)
yoke_kernel_sources(relaxation_2d.cpp relaxation_3d.cpp residual.cpp)
target_include_directories(yoke_relaxation PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(yoke_relaxation PUBLIC yoke::yoke PRIVATE fmt::fmt)
yoke_enable_warnings(yoke_relaxation)
yoke_compile_as_one(yoke_relaxation)
