#include <algorithm>
#include <memory>
#include <vector>

#include <fmt/format.h>
#include <hip/hiprtc.h>

#include <yoke/core/error.hpp>

#include "core/shared_library.hpp"
#include "stencil/compile/compiler.hpp"

namespace yoke::detail {
namespace {

const SharedLibrary& library() {
  static const SharedLibrary hiprtc("hipRTC", {YOKE_RTC_NAME, YOKE_RTC_FOLDER "/" YOKE_RTC_NAME},
                                    "compiling a kernel needs it, so put ROCm's libraries in LD_LIBRARY_PATH");
  return hiprtc;
}

#define YOKE_HIPRTC(name) YOKE_FUNCTION_IN(library(), name)

/// As for the user's own file, no operation is contracted, approximated or flushed to zero.
std::vector<std::string> options_for(int architecture) {
  return {fmt::format("--offload-arch=gfx{:x}", architecture),
          "-std=c++20",
          "-O3",
          "-ffp-contract=off",
          "-fno-gpu-flush-denormals-to-zero",
          "-fhip-fp32-correctly-rounded-divide-sqrt",
          "-fno-strict-aliasing",
          "-w",
          "-Rpass-analysis=kernel-resource-usage"};
}

std::string output_of(hiprtcProgram program, hiprtcResult (*get_size)(hiprtcProgram, std::size_t*),
                      hiprtcResult (*get)(hiprtcProgram, char*)) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string output(size, '\0');
  if (size > 0) get(program, output.data());
  return output;
}

}  // namespace

/// Identifies the compiler by its file name, because hiprtcVersion returns the same in every release.
std::string compiler_settings(int architecture) {
  std::string settings =
      fmt::format("{} {}\n", std::filesystem::weakly_canonical(library().file_of("hiprtcVersion")).string(),
                  fmt::join(options_for(architecture), " "));
  for (const EmbeddedHeader& header : embedded_headers()) settings += header.text;
  return settings;
}

CompiledKernel compile_kernel(const std::string& source, int architecture, const CompilerRequest& request) {
  if (!request.kernel.empty()) throw Unavailable("functors that are given at run time need the cuda back end");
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

  hiprtcProgram program = nullptr;
  hiprtcResult result = YOKE_HIPRTC(hiprtcCreateProgram)(&program, source.c_str(), "fused_pass.hip",
                                                         static_cast<int>(names.size()), texts.data(), names.data());
  std::string log;
  if (result == HIPRTC_SUCCESS) {
    const std::unique_ptr<hiprtcProgram, hiprtcResult (*)(hiprtcProgram*)> owner(&program,
                                                                                 YOKE_HIPRTC(hiprtcDestroyProgram));
    result = YOKE_HIPRTC(hiprtcCompileProgram)(program, static_cast<int>(words.size()), words.data());
    log = output_of(program, YOKE_HIPRTC(hiprtcGetProgramLogSize), YOKE_HIPRTC(hiprtcGetProgramLog));
    if (result == HIPRTC_SUCCESS)
      return {.code = output_of(program, YOKE_HIPRTC(hiprtcGetCodeSize), YOKE_HIPRTC(hiprtcGetCode)), .log = log};
  }
  const std::size_t error = std::min(log.find("error: "), log.size());
  throw Unavailable(fmt::format("hipRTC did not compile a kernel: {}: {}", YOKE_HIPRTC(hiprtcGetErrorString)(result),
                                log.substr(error, log.find('\n', error) - error)));
}

}  // namespace yoke::detail
