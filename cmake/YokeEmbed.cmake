# cmake -DOUTPUT=<file.cpp> -DROOTS=<folders> -DHEADERS=<names> -P YokeEmbed.cmake writes the definition of
# embedded_headers(), so that kernels compile at run time where yoke's headers are not installed.
set(entries "")
foreach(name IN LISTS HEADERS)
  find_file(path ${name} PATHS ${ROOTS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  file(READ ${path} text)
  string(APPEND entries "      {\"${name}\", R\"header(${text})header\"},\n")
  unset(path)
endforeach()
file(WRITE ${OUTPUT} "#include \"stencil/compile/compiler.hpp\"

std::span<const yoke::detail::EmbeddedHeader> yoke::detail::embedded_headers() {
  static constexpr EmbeddedHeader headers[] = {
${entries}  };
  return headers;
}
")
