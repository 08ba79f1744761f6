# What the command does beyond the library, written on its public headers alone.
add_subdirectory(kmers)
add_subdirectory(price)
add_subdirectory(relaxation)
