find_package(nlohmann_json REQUIRED)

yoke_kernel_sources(pricing.cpp)
add_library(yoke_price STATIC closed_form.cpp csv.cpp numbers.cpp option_file.cpp pricing.cpp report.cpp unread_column.cpp)
target_include_directories(yoke_price PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(yoke_price PUBLIC yoke::montecarlo PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
yoke_enable_warnings(yoke_price)
yoke_compile_as_one(yoke_price)
