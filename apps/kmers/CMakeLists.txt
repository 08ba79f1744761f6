find_package(ZLIB REQUIRED)

yoke_kernel_sources(count.cpp)
add_library(yoke_kmers STATIC count.cpp lines.cpp report.cpp sequences.cpp)
target_include_directories(yoke_kmers PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(yoke_kmers PUBLIC yoke::table PRIVATE fmt::fmt ZLIB::ZLIB)
yoke_enable_warnings(yoke_kmers)
yoke_compile_as_one(yoke_kmers)
