yoke_add_test(core SOURCES core_test.cpp wavefront_test.cpp LIBRARIES yoke::core)
set_source_files_properties(wavefront_test.cpp PROPERTIES COMPILE_OPTIONS -Wno-unknown-pragmas)
