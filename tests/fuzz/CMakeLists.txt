# A project of its own, for clang. Only the parsers are compiled here, with coverage and sanitizers. The linker takes
# whatever else they call from an installed yoke of the same commit.
cmake_minimum_required(VERSION 3.25)
project(yoke_fuzz LANGUAGES CXX)

find_package(yoke REQUIRED)
find_package(ZLIB REQUIRED)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

set(parsers
  assembly/devices.cpp
  io/array.cpp io/convert.cpp io/npy_header.cpp io/npy_reader.cpp
  plan/collective_plan.cpp plan/plan_json.cpp plan/strands.cpp
  stencil/files/checkpoint_header.cpp
  topology/amd_tables.cpp topology/link_matrix.cpp topology/machine.cpp topology/machine_json.cpp topology/paste.cpp
  topology/read_machine.cpp
  tune/entry_json.cpp
)
list(TRANSFORM parsers PREPEND ${root}src/)
set(application_parsers
  kmers/lines.cpp kmers/sequences.cpp
  price/closed_form.cpp price/csv.cpp price/numbers.cpp price/option_file.cpp price/unread_column.cpp
)
list(TRANSFORM application_parsers PREPEND ${root}apps/)

add_executable(fuzz main.cpp parsers.cpp ${parsers} ${application_parsers})
target_include_directories(fuzz PRIVATE ${root}include ${root}src ${root}apps)
target_compile_definitions(fuzz PRIVATE _GLIBCXX_ASSERTIONS)
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(fuzz PRIVATE ${sanitizers} -gline-tables-only)
# A unity object of the library brings its own copy of a parser along. The one compiled here comes first.
target_link_options(fuzz PRIVATE ${sanitizers} LINKER:--allow-multiple-definition)
target_link_libraries(fuzz PRIVATE yoke::yoke fmt::fmt ZLIB::ZLIB)
