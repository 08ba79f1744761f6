# How yoke's own libraries and programs are declared.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_EXTENSIONS OFF)
set(CMAKE_HIP_STANDARD 20)
set(CMAKE_HIP_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

function(yoke_enable_warnings target)
  target_compile_options(${target} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX,HIP,SYCL>:-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers>
    $<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers>)
  set_target_properties(${target} PROPERTIES COMPILE_WARNING_AS_ERROR ${YOKE_WARNINGS_AS_ERRORS})
endfunction()

# Compiles a target's C++ files as one. Most of a file's time goes to headers and templates that its neighbours share, so
# this is several times faster. In return, no two of the files may give a private name to different things.
function(yoke_compile_as_one target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${YOKE_UNITY_BUILD} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# For a library whose code is never hot, and is slow to optimise.
function(yoke_optimise_little target)
  target_compile_options(${target} PRIVATE $<$<CONFIG:Release>:-O1>)
endfunction()

# Makes yoke_<name> known as yoke::<name>, here and in the installed package.
function(yoke_export name)
  add_library(yoke::${name} ALIAS yoke_${name})
  set_target_properties(yoke_${name} PROPERTIES EXPORT_NAME ${name})
  set_property(GLOBAL APPEND PROPERTY YOKE_EXPORTED_TARGETS yoke_${name})
endfunction()

# yoke_add_library(<name> SOURCES ... [PUBLIC <targets>] [PRIVATE <targets>]) makes and installs yoke::<name>.
# yoke-config.cmake.in must find each other project's library that it links.
function(yoke_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PUBLIC;PRIVATE")
  add_library(yoke_${name} STATIC ${arg_SOURCES})
  yoke_export(${name})
  list(TRANSFORM arg_PRIVATE REPLACE "^nlohmann_json::.*" "$<BUILD_INTERFACE:\\0>") # only headers, so users need none
  target_compile_features(yoke_${name} PUBLIC cxx_std_20)
  target_include_directories(yoke_${name}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(yoke_${name} PUBLIC ${arg_PUBLIC} PRIVATE fmt::fmt ${arg_PRIVATE})
  yoke_enable_warnings(yoke_${name})
  yoke_compile_as_one(yoke_${name})
endfunction()
