yoke_kernel_sources(run/small_kernels.cpp)
yoke_add_library(stencil
  SOURCES bound_step.cpp explanation.cpp field.cpp grid.cpp handle.cpp profile.cpp registers.cpp sides.cpp
          slabs.cpp step.cpp transfer.cpp
          files/checkpoint.cpp files/checkpoint_header.cpp files/checkpoint_state.cpp files/checksum.cpp
          files/field_files.cpp files/step_values.cpp files/stored_fields.cpp files/time_series.cpp files/value_uses.cpp
          generated/gpu_kernels.cpp generated/host_kernel.cpp generated/stage.cpp
          compile/iteration_source.cpp compile/kernel_cache.cpp compile/kernel_source.cpp compile/lift.cpp
          compile/marks.cpp
          plan/checks.cpp plan/describe.cpp plan/fusing.cpp plan/gpu_costs.cpp plan/gpu_schedule.cpp plan/gpu_tiles.cpp
          plan/halos.cpp plan/host_costs.cpp plan/host_schedule.cpp plan/pass_plan.cpp plan/pipeline.cpp plan/rollback.cpp
          plan/scalar_code.cpp plan/scalar_passes.cpp plan/script.cpp plan/side_rules.cpp plan/step_graph.cpp
          run/device_loop.cpp run/device_scalars.cpp run/drain_terms.cpp run/executor.cpp run/fused_kernels.cpp
          run/fused_runner.cpp run/gather_runner.cpp
          run/gpu_fused_sweeper.cpp run/gpu_sweeper.cpp run/gpu_tiling.cpp run/halo_exchange.cpp
          run/host_fused_sweeper.cpp run/host_loop.cpp run/host_sweeper.cpp run/host_totals.cpp run/issuer.cpp
          run/layout.cpp run/point_runner.cpp run/prepare.cpp run/run.cpp run/side_fill.cpp run/small_kernels.cpp
          run/stage_runner.cpp run/sycl_sweeper.cpp
          tuning/choice.cpp tuning/problem_key.cpp tuning/rehearsal.cpp tuning/scratch.cpp tuning/step_tuner.cpp
  PUBLIC yoke::comm yoke::io yoke::plan yoke::tune)

# The same bits on every back end: no operation is contracted or flushed to zero unless the user writes it so.
target_compile_options(yoke_stencil PUBLIC
  $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off>
  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false --ftz=false -Xcompiler=-ffp-contract=off>)
# So that functors can use std::min, std::array and the like.
target_compile_options(yoke_stencil PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)
# The library reads functors from their PTX.
target_compile_options(yoke_stencil PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:--no-compress>)

if(YOKE_GPU_LANGUAGE STREQUAL HIP)
  target_sources(yoke_stencil PRIVATE compile/llvm/expressions.cpp compile/llvm/lift_probe.cpp compile/llvm/module.cpp)
  set(compiler compile/hiprtc.cpp)
  set(compiler_library ${YOKE_HIPRTC_LIBRARY})
  set(compiler_name libhiprtc.so)
else()
  target_sources(yoke_stencil PRIVATE compile/ptx/lift_function.cpp compile/ptx/lift_instruction.cpp
                                      compile/ptx/lift_probe.cpp compile/ptx/module.cpp)
  set(compiler compile/nvrtc.cpp)
  set(compiler_library ${CUDA_nvrtc_LIBRARY})
  set(compiler_name libnvrtc.so.${CUDAToolkit_VERSION_MAJOR})
endif()

# As one file this library would take a minute, so each folder is one.
set_target_properties(yoke_stencil PROPERTIES UNITY_BUILD_MODE GROUP)
get_target_property(sources yoke_stencil SOURCES)
foreach(source IN LISTS sources)
  string(REGEX REPLACE "^[^/]+$|/.*" "" folder ${source})
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP stencil${folder})
endforeach()

if(NOT YOKE_GPU_LANGUAGE OR NOT compiler_library)
  target_sources(yoke_stencil PRIVATE compile/compiler_absent.cpp)
  return()
endif()

file(GLOB public_headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/include
     ${PROJECT_SOURCE_DIR}/include/yoke/stencil/detail/device/*)
list(APPEND public_headers yoke/core/box.hpp yoke/core/function.hpp yoke/core/rounding.hpp yoke/core/detail/prelude.hpp
                           yoke/core/detail/compiler.hpp yoke/core/detail/kernel_parameter.cuh
                           yoke/core/detail/warp.cuh yoke/core/detail/warp.hpp
                           yoke/stencil/access.hpp)
set(private_headers stencil/compile/device/pipeline_args.hpp stencil/compile/device/tile_thread.cuh
                    stencil/compile/device/words.cuh)
list(TRANSFORM public_headers PREPEND ${PROJECT_SOURCE_DIR}/include/ OUTPUT_VARIABLE public_paths)
list(TRANSFORM private_headers PREPEND ${PROJECT_SOURCE_DIR}/src/ OUTPUT_VARIABLE private_paths)
add_custom_command(OUTPUT embedded_headers.cpp
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=embedded_headers.cpp "-DROOTS=${PROJECT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/src"
          "-DHEADERS=${public_headers};${private_headers}" -P ${PROJECT_SOURCE_DIR}/cmake/YokeEmbed.cmake
  DEPENDS ${public_paths} ${private_paths} ${PROJECT_SOURCE_DIR}/cmake/YokeEmbed.cmake
  VERBATIM)

# A library of its own, so that the vendor's headers reach no other file.
add_library(yoke_kernel_compiler OBJECT ${compiler})
cmake_path(GET compiler_library PARENT_PATH compiler_folder)
target_compile_definitions(yoke_kernel_compiler PRIVATE YOKE_RTC_NAME="${compiler_name}" YOKE_RTC_FOLDER="${compiler_folder}")
target_include_directories(yoke_kernel_compiler PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(yoke_kernel_compiler PRIVATE yoke::core yoke_gpu_headers fmt::fmt)
yoke_enable_warnings(yoke_kernel_compiler)
target_sources(yoke_stencil PRIVATE embedded_headers.cpp $<TARGET_OBJECTS:yoke_kernel_compiler>)
