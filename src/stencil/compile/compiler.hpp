#pragma once

// The compiler for kernels that are made at run time: NVRTC or hipRTC. It is loaded on first use, and needs no GPU.

#include <span>
#include <string>
#include <string_view>

namespace yoke::detail {

struct EmbeddedHeader {
  const char* name;
  const char* text;
};

/// The headers that run-time kernels include, as they were when the library was built.
std::span<const EmbeddedHeader> embedded_headers();

/// Everything besides the source that determines the compiled code, for cache keys: the compiler's version, its options
/// and the headers. Throws Unavailable, saying what to install, if there is no compiler.
std::string compiler_settings(int architecture);

struct CompiledKernel {
  std::string code;  ///< that the driver loads
  std::string ptx;   ///< from NVRTC
  std::string log;   ///< with the count of registers and spills
  std::string name;  ///< the mangled name of the requested kernel
};

/// For NVRTC.
struct CompilerRequest {
  std::string kernel;  ///< an instance of a kernel template to compile
  std::string option;  ///< besides the usual ones
};

/// Throws Unavailable if it cannot.
CompiledKernel compile_kernel(const std::string& source, int architecture, const CompilerRequest& request = {});

}  // namespace yoke::detail
