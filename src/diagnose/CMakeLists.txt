yoke_add_library(diagnose SOURCES bandwidth.cpp PUBLIC yoke::link_probe)
