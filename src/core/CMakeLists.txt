yoke_add_library(core
  SOURCES deadline.cpp error.cpp index.cpp notice.cpp shared_library.cpp size.cpp version.cpp
  PUBLIC Threads::Threads
  PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS YOKE_VERSION="${PROJECT_VERSION}")

# Kernels are compiled in users' files, so what they need of the compiler goes to everything that links yoke. These
# options come after the user's own. They undo each part of -ffast-math that changes a value, and leave the harmless
# -fno-math-errno.
set(gcc_arithmetic -fno-unsafe-math-optimizations -fno-finite-math-only -fno-cx-limited-range)
set(clang_arithmetic -fno-associative-math -fno-reciprocal-math -fsigned-zeros -fno-finite-math-only -ffp-contract=off)
set(hip_arithmetic -fno-gpu-flush-denormals-to-zero -fhip-fp32-correctly-rounded-divide-sqrt)
list(TRANSFORM gcc_arithmetic PREPEND -Xcompiler= OUTPUT_VARIABLE nvcc_arithmetic)
target_compile_options(yoke_core PUBLIC
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:${gcc_arithmetic}>"
  "$<$<OR:$<COMPILE_LANG_AND_ID:CXX,Clang,IntelLLVM>,$<COMPILE_LANGUAGE:SYCL>>:${clang_arithmetic}>"
  "$<$<COMPILE_LANGUAGE:HIP>:${clang_arithmetic};${hip_arithmetic};-Wno-pass-failed>" # host loops need not vectorise
  "$<$<COMPILE_LANGUAGE:CUDA>:--prec-div=true;--prec-sqrt=true;--ftz=false;${nvcc_arithmetic}>")
if(YOKE_HIP_PLATFORM STREQUAL nvidia)
  target_compile_definitions(yoke_core PUBLIC $<$<COMPILE_LANGUAGE:CUDA>:__HIP_PLATFORM_NVIDIA__>)
endif()

# Without a build type, CMake asks for no optimisation, and kernels then run hundreds of times slower.
target_compile_options(yoke_core PUBLIC $<$<CONFIG:>:-O3>)
