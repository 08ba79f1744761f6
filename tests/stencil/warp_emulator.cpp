#undef _FORTIFY_SOURCE  // which takes a jump to another fiber's stack for a fault

#include <array>
#include <csetjmp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <mutex>

#include <dlfcn.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <yoke/runtime/detail/launch.hpp>

#include "stencil/compile/kernel_source.hpp"
#include "stencil/target_gpu.hpp"
#include "stencil/warp_emulator.hpp"

namespace yoke::test {
namespace {

using detail::PipelineArgs;

/// The built-ins of either vendor. Only shuffles by a distance reach the kernels that are compiled at run time.
constexpr std::string_view builtins = R"(
#include <cstring>
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ thread_local
struct Runtime {
  unsigned thread, block;
  void (*sync)(bool whole_block);
  unsigned long (*shuffle)(unsigned long word, int lanes, int width);
};
static thread_local const Runtime* runtime;
struct Number { unsigned x; };
#define threadIdx Number{runtime->thread}
#define blockIdx Number{runtime->block}
inline void __syncthreads() { runtime->sync(true); }
template <class T> T __shfl_down(T value, int lanes, int width) {
  unsigned long word = 0;
  std::memcpy(&word, &value, sizeof value);
  word = runtime->shuffle(word, lanes, width);
  std::memcpy(&value, &word, sizeof value);
  return value;
}
template <class T> T __shfl_up(T value, int lanes, int width) { return __shfl_down(value, -lanes, width); }
#define __shfl_down_sync(all, ...) __shfl_down(__VA_ARGS__)
#define __shfl_up_sync(all, ...) __shfl_up(__VA_ARGS__)
#define __syncwarp() runtime->sync(false)
#define __builtin_amdgcn_wave_barrier() runtime->sync(false)
#define __builtin_amdgcn_fence(...)
unsigned __shfl_xor(...), __shfl_xor_sync(...), __ballot(...), __ballot_sync(...), __any_sync(...), __lane_id();
)";

constexpr std::string_view entry_point = R"(
namespace yoke::detail {{ thread_local Lane<u32, 4> dynamic_shared[{}]; }}
extern "C" void run_thread(const Runtime* given, const PipelineArgs* args) {{ runtime = given; {}(*args); }}
)";

/// As the text above declares it.
struct Runtime {
  unsigned thread;
  unsigned block;
  void (*sync)(bool whole_block);
  std::uint64_t (*shuffle)(std::uint64_t word, int lanes, int width);
};
using ThreadFunction = void (*)(const Runtime*, const PipelineArgs*);

/// Each warp runs as far ahead of the next as its barriers allow, so a missing barrier shows.
class Block {
 public:
  void run(ThreadFunction function, const PipelineArgs& args, unsigned number, unsigned threads) {
    function_ = function;
    args_ = &args;
    runtime_.block = number;
    threads_ = threads;
    finished_ = 0;
    while (fibers_.size() < threads) fibers_.push_back(std::make_unique<Fiber>());
    for (const auto& fiber : fibers_) fiber->has_started = false;
    if (_setjmp(caller_) == 0) resume(0);
  }

  static Block& current() {
    thread_local Block block;
    return block;
  }

 private:
  struct Fiber {
    std::array<std::byte, 1 << 16> stack;
    std::jmp_buf registers;
    bool has_started;
    unsigned shuffles;
    std::array<std::uint64_t, 2> offered;  ///< in alternate shuffles
  };

  [[noreturn]] void resume(unsigned thread) {
    runtime_.thread = thread;
    Fiber& fiber = *fibers_[thread];
    if (std::exchange(fiber.has_started, true)) _longjmp(fiber.registers, 1);
    fiber.shuffles = 0;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
    makecontext(&context, [] { current().run_thread(); }, 0);
    setcontext(&context);
    std::abort();
  }

  [[noreturn]] void run_thread() {
    function_(&runtime_, args_);
    if (++finished_ == threads_) _longjmp(caller_, 1);
    resume((runtime_.thread + 1) % threads_);
  }

  /// Threads reach a barrier in order, so the first goes on when the last has come.
  static void sync(bool whole_block) {
    current().next_ = current().after(whole_block ? current().threads_ : target_gpu.lanes);
    if (_setjmp(current().fibers_[current().runtime_.thread]->registers) == 0) current().resume(current().next_);
  }

  [[nodiscard]] unsigned after(unsigned group) const {
    return runtime_.thread / group * group + (runtime_.thread + 1) % group;
  }

  static std::uint64_t shuffle(std::uint64_t word, int lanes, int width) {
    const Block& block = current();
    const auto thread = static_cast<int>(block.runtime_.thread);
    const unsigned turn = block.fibers_[thread]->shuffles++ % 2;
    block.fibers_[thread]->offered.at(turn) = word;
    sync(false);
    const int lane = thread % width + lanes;
    return lane < 0 || lane >= width ? word : block.fibers_[thread + lanes]->offered.at(turn);
  }

  Runtime runtime_{.sync = sync, .shuffle = shuffle};
  ThreadFunction function_ = nullptr;
  const PipelineArgs* args_ = nullptr;
  unsigned threads_ = 0;
  unsigned finished_ = 0;
  unsigned next_ = 0;  ///< not a local, which a jump could spoil
  std::vector<std::unique_ptr<Fiber>> fibers_;
  std::jmp_buf caller_{};
};

/// With a check of alignment, since a misaligned vector stops a GPU too.
void compile(const std::string& source, const std::string& library) {
  const std::array arguments{YOKE_COMPILER,
                             "-std=c++20",
                             "-w",
                             "-fPIC",
                             "-shared",
                             "-ffp-contract=off",
                             "-fsanitize=alignment",
                             "-fsanitize-undefined-trap-on-error",
                             "-I" YOKE_SOURCE "/include",
                             "-I" YOKE_SOURCE "/src",
                             source.c_str(),
                             "-o",
                             library.c_str(),
                             static_cast<const char*>(nullptr)};
  pid_t child = 0;
  int status = 1;
  if (posix_spawn(&child, arguments[0], nullptr, nullptr, const_cast<char* const*>(arguments.data()), environ) == 0) {
    waitpid(child, &status, 0);
  }
  if (status != 0) throw std::runtime_error("cannot compile " + source);
}

class EmulatedKernel final : public detail::FusedKernel {
 public:
  explicit EmulatedKernel(const detail::KernelText& text) : threads_(text.threads) {
    static int kernels = 0;
    const std::string stem = std::filesystem::temp_directory_path() / fmt::format("yoke-{}-{}", getpid(), ++kernels);
    std::ofstream(stem + ".cpp") << (targets_amd ? "#define YOKE_AMD" : "") << builtins << text.source
                                 << fmt::format(entry_point, text.shared_bytes / 16 + 1, detail::fused_kernel_name);
    compile(stem + ".cpp", stem + ".so");
    function_ = reinterpret_cast<ThreadFunction>(dlsym(dlopen((stem + ".so").c_str(), RTLD_NOW), "run_thread"));
    for (const char* suffix : {".cpp", ".so"}) std::filesystem::remove(stem + suffix);
  }

  [[nodiscard]] int resident_blocks() const override { return 4; }

  void launch(const Stream& stream, unsigned blocks, const PipelineArgs& args) const override {
    const auto run = [function = function_, threads = threads_, args](std::int64_t block) {
      Block::current().run(function, args, block, threads);
    };
    detail::launch(stream, {"emulated pass", blocks, run});
  }

 private:
  unsigned threads_;
  ThreadFunction function_;
};

class WarpEmulator final : public detail::KernelMaker {
 public:
  [[nodiscard]] std::optional<detail::GpuTraits> traits(const Device& /*device*/) const override {
    detail::GpuTraits slow = target_gpu;
    slow.architecture = targets_amd ? slow.architecture : 999;  // any PTX will do
    slow.processors = 1;
    slow.bytes_per_second = 2e10;
    slow.cache_bytes = 0;
    return slow;
  }

  [[nodiscard]] std::shared_ptr<const detail::FusedKernel> make(const Device& /*device*/,
                                                                const detail::KernelText& text,
                                                                const std::string& /*cache*/,
                                                                bool may_compile) const override {
    const std::scoped_lock lock(mutex_);
    if (!may_compile && !made_.contains(text.source)) return nullptr;
    std::shared_ptr<const EmulatedKernel>& kernel = made_[text.source];
    if (!kernel) kernel = std::make_shared<EmulatedKernel>(text);
    return kernel;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::shared_ptr<const EmulatedKernel>> made_;
};

}  // namespace

const detail::KernelMaker& warp_emulator() {
  static const WarpEmulator emulator;
  return emulator;
}

}  // namespace yoke::test
