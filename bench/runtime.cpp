// What the runtime adds to the calls that it wraps, and what a team's check of a link takes.

#include <cstring>

#include <fmt/core.h>

#include <yoke/comm/link_probe.hpp>
#include <yoke/core/error.hpp>
#include <yoke/runtime/memory.hpp>
#include <yoke/runtime/parallel.hpp>

#include "bench.hpp"
#include "cuda_calls.hpp"

namespace yoke::bench {
namespace {

class RuntimeBench {
 public:
  explicit RuntimeBench(const Context& context)
      : context_(context),
        stream_(context.first_device().local_devices().front()),
        bytes_(std::size_t{1} << (context.quick ? 16 : 28)),
        host_(stream_.device(), bytes_, MemoryKind::pinned),
        first_(stream_.device(), bytes_),
        second_(stream_.device(), bytes_) {}

  void run() const {
    bandwidth("host to device", first_, host_);
    bandwidth("device to host", host_, first_);
    bandwidth("within the device", second_, first_);
    if (context_.on_gpu()) {
      int* word = first_.data<int>();
      host_time(
          "a launch", "<<<>>>", [&] { cuda_calls().yoke_launch(word, stream_); },
          [&] { cuda_calls().bare_launch(word, stream_); });
      host_time(
          "a copy", "cudaMemcpyAsync", [&] { copy(second_.data(), word, sizeof(int), stream_); },
          [&] { cuda_calls().bare_copy(second_.data(), word, sizeof(int), stream_); });
    }
    link_check();
  }

 private:
  using Call = std::function<void()>;
  enum class Until { issued, done };

  [[nodiscard]] double seconds_each(const Call& call, int calls, Until until) const {
    const Stopwatch watch;
    for (int count = 0; count < calls; ++count) call();
    const Seconds issued = watch.elapsed();
    stream_.sync();
    return (until == Until::issued ? issued : watch.elapsed()).count() / calls;
  }

  /// Only the bare call is given its device: yoke's selects it for itself.
  [[nodiscard]] Compared compare(const Call& call, const Call& bare, int samples,
                                 const std::function<double(const Call&)>& figure) const {
    const auto bare_figure = [&] {
      const detail::ScopedDevice current(stream_.device());
      return figure(bare);
    };
    return measure_beside([&] { return figure(call); }, bare_figure, context_.quick ? 1 : samples);
  }

  void bandwidth(const std::string& name, const Buffer& to, const Buffer& from) const {
    const auto bare = [&] {
      if (context_.on_gpu()) return cuda_calls().bare_copy(to.data(), from.data(), bytes_, stream_);
      std::memcpy(to.data(), from.data(), bytes_);
    };
    const Compared rates = compare(
        [&] { copy(to.data(), from.data(), bytes_, stream_); }, bare, 5,
        [&](const Call& call) { return static_cast<double>(bytes_) * 1e-9 / seconds_each(call, 4, Until::done); });
    context_.report({.name = name,
                     .value = rates.value,
                     .unit = "GB/s",
                     .baselines = {{context_.on_gpu() ? "cudaMemcpyAsync" : "memcpy", rates.baseline.median}},
                     .group = "bandwidth of copy, with pinned host memory"});
  }

  void host_time(const std::string& name, const std::string& bare_name, const Call& through_yoke,
                 const Call& bare) const {
    constexpr int calls = 200;  // too few to fill the driver's queue
    const Compared times = compare(through_yoke, bare, 51,
                                   [&](const Call& call) { return seconds_each(call, calls, Until::issued) * 1e6; });
    context_.report({name, times.value, "us", {{bare_name, times.baseline.median}}, false, "host time"});
  }

  /// As a team does it: the one mechanism that its transport uses, each way.
  void link_check() const {
    const Team pair = context_.team.local_devices().size() > 1 ? context_.team : context_.first_device(2);
    const Device& a = pair.local_devices()[0];
    const Device& b = pair.local_devices()[1];
    const Stream on_a(a);  // a team has its contexts by then
    const Stream on_b(b);
    const Stopwatch watch;
    LinkProbe probe;
    const auto check = [&] {
      const Seconds start = watch.elapsed();
      for (const LinkVerdict& verdict : {probe.check(a, b, Mechanism::store), probe.check(b, a, Mechanism::store)}) {
        if (verdict.state == LinkState::corrupt) throw DeviceError("the link is corrupt: " + verdict.detail);
      }
      return (watch.elapsed() - start).count() * 1e3;
    };
    const auto report = [&](const std::string& name, const Measured& time) {
      const std::string group = fmt::format("checking the link between {} and {}", a.label(), b.label());
      context_.report({name, time, "ms", {{"the budget", 20}}, false, group});
    };
    report("the first pair, with its buffers", {check()});
    report("each further pair", measure(check, context_.quick ? 1 : 5));
  }

  const Context& context_;
  Stream stream_;
  std::size_t bytes_;
  Buffer host_;
  Buffer first_;
  Buffer second_;
};

}  // namespace

void bench_runtime(const Context& context) {
  if (context.team.processes().rank() == 0) RuntimeBench(context).run();
}

}  // namespace yoke::bench
