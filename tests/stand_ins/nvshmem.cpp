// Stands in for libyoke_nvshmem.so where the ranks have neither peer access nor a network. NVSHMEM 3.4.5 then reports
// that it has started, and its first allocation ends the process.

#include <cstdlib>

#include "transports/nvshmem/module.hpp"

const YokeNvshmem yoke_nvshmem_2{.make_id = [](YokeNvshmemId*) -> const char* { return nullptr; },
                                 .is_running = [] { return false; },
                                 .start = [](const YokeNvshmemId*, int, int) -> const char* { return nullptr; },
                                 .allocate = [](std::size_t, void**) -> const char* { std::exit(255); }};
