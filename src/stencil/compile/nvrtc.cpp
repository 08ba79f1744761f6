#include <memory>
#include <vector>

#include <fmt/format.h>
#include <nvrtc.h>

#include <yoke/core/error.hpp>

#include "core/shared_library.hpp"
#include "stencil/compile/compiler.hpp"

namespace yoke::detail {
namespace {

SharedLibrary open_library() {
  SharedLibrary library("NVRTC", {YOKE_RTC_NAME, YOKE_RTC_FOLDER "/" YOKE_RTC_NAME},
                        "compiling a kernel needs it, so install NVIDIA's cuda-nvrtc package and put its folder in "
                        "LD_LIBRARY_PATH, or for Python install yoke-gpu[cuda]");
  // NVRTC opens its built-ins library by name, and the NVRTC in NVIDIA's 13.0 wheel does not search its own folder. So
  // load that library first.
  int major = 0;
  int minor = 0;
  YOKE_FUNCTION_IN(library, nvrtcVersion)(&major, &minor);
  const std::string builtins = fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
  const SharedLibrary second("NVRTC's built-ins",
                             {library.file_of("nvrtcVersion").replace_filename(builtins), builtins});
  return library;
}

const SharedLibrary& library() {
  static const SharedLibrary nvrtc = open_library();
  return nvrtc;
}

#define YOKE_NVRTC(name) YOKE_FUNCTION_IN(library(), name)

/// As for the user's own file, no operation is contracted or flushed to zero.
std::vector<std::string> options_for(int architecture) {
  return {fmt::format("-arch=sm_{}", architecture),
          "-std=c++20",
          "-default-device",
          "-fmad=false",
          "-ftz=false",
          "-w",
#ifdef __HIP_PLATFORM_NVIDIA__
          "-D__HIP_PLATFORM_NVIDIA__",
#endif
          "--ptxas-options=-v"};
}

std::string output_of(nvrtcProgram program, nvrtcResult (*get_size)(nvrtcProgram, std::size_t*),
                      nvrtcResult (*get)(nvrtcProgram, char*)) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string output(size, '\0');
  get(program, output.data());
  return output;
}

}  // namespace

std::string compiler_settings(int architecture) {
  int major = 0;
  int minor = 0;
  YOKE_NVRTC(nvrtcVersion)(&major, &minor);
  std::string settings = fmt::format("NVRTC {}.{} {}\n", major, minor, fmt::join(options_for(architecture), " "));
  for (const EmbeddedHeader& header : embedded_headers()) settings += header.text;
  return settings;
}

CompiledKernel compile_kernel(const std::string& source, int architecture, const CompilerRequest& request) {
  const std::string& kernel = request.kernel;
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const EmbeddedHeader& header : embedded_headers()) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  const std::vector<std::string> options = options_for(architecture);
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());
  if (!request.option.empty()) words.push_back(request.option.c_str());

  nvrtcProgram program = nullptr;
  const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(&program, YOKE_NVRTC(nvrtcDestroyProgram));
  nvrtcResult result = YOKE_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "fused_pass.cu",
                                                      static_cast<int>(names.size()), texts.data(), names.data());
  if (result == NVRTC_SUCCESS && !kernel.empty()) result = YOKE_NVRTC(nvrtcAddNameExpression)(program, kernel.c_str());
  if (result == NVRTC_SUCCESS)
    result = YOKE_NVRTC(nvrtcCompileProgram)(program, static_cast<int>(words.size()), words.data());
  std::string log = output_of(program, YOKE_NVRTC(nvrtcGetProgramLogSize), YOKE_NVRTC(nvrtcGetProgramLog));
  if (result != NVRTC_SUCCESS) {
    throw Unavailable(fmt::format("NVRTC did not compile a kernel: {}: {}", YOKE_NVRTC(nvrtcGetErrorString)(result),
                                  log.substr(0, log.find_first_of("\n\0", 0, 2))));
  }
  const char* name = "";
  if (!kernel.empty()) YOKE_NVRTC(nvrtcGetLoweredName)(program, kernel.c_str(), &name);
  return {output_of(program, YOKE_NVRTC(nvrtcGetCUBINSize), YOKE_NVRTC(nvrtcGetCUBIN)),
          output_of(program, YOKE_NVRTC(nvrtcGetPTXSize), YOKE_NVRTC(nvrtcGetPTX)), std::move(log), name};
}

}  // namespace yoke::detail
