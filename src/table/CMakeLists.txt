yoke_add_library(table
  SOURCES arguments.cpp files.cpp kernels.cpp list_kernels.cpp pipeline.cpp plans.cpp report.cpp route_kernels.cpp
          shard.cpp table.cpp value_lists.cpp
  PUBLIC yoke::comm yoke::io
  PRIVATE yoke::collective)
if(YOKE_GPU_LANGUAGE) # tables have no SYCL kernels
  yoke_kernel_sources(gpu_kernels.cu kernels.cpp list_kernels.cpp route_kernels.cpp)
  target_sources(yoke_table PRIVATE gpu_kernels.cu)
else()
  target_sources(yoke_table PRIVATE no_gpu.cpp)
endif()
target_compile_options(yoke_table PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
