// Copies a buffer back and forth between two devices, then has each run a kernel over the other's memory.
//
//     peer_to_peer [DEVICES]       such as cuda:0,1 or cuda:0/2; by default two GPUs, or two halves of what there is

#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include <yoke/assembly/devices.hpp>
#include <yoke/core/error.hpp>
#include <yoke/runtime/memory.hpp>
#include <yoke/runtime/parallel.hpp>

namespace {

using yoke::MemoryAccess;

constexpr std::int64_t count = std::int64_t{1} << 22;
constexpr std::size_t bytes = count * sizeof(float);

YOKE_FUNCTION float pattern(std::int64_t index) { return static_cast<float>(1 + index % 4093); }

struct Start {
  YOKE_FUNCTION void operator()(std::int64_t index) const { to[index] = pattern(index); }
  float* to;
};

struct Double {
  YOKE_FUNCTION void operator()(std::int64_t index) const { to[index] = 2 * from[index]; }
  float* to;
  const float* from;
};

struct IsWrong {
  YOKE_FUNCTION int operator()(std::int64_t index) const { return values[index] == 4 * pattern(index) ? 0 : 1; }
  const float* values;
};

/// One device, with a buffer that its peer may be given access to.
struct Side {
  explicit Side(const yoke::Device& own) : device(own), stream(own), pool(own), buffer(pool, bytes, stream) {}
  [[nodiscard]] float* data() const { return buffer.data<float>(); }

  yoke::Device device;
  yoke::Stream stream;
  yoke::MemoryPool pool;
  yoke::Buffer buffer;
};

std::vector<yoke::Device> default_devices() {
  const std::vector<yoke::Device> all = yoke::devices();
  return all.size() > 1 ? all : yoke::devices(all.front().info().backend + "/2");
}

void time_copies(const Side& a, const Side& b) {
  const auto round_trip = [&] {
    yoke::copy(b.data(), a.data(), bytes, a.stream);
    yoke::copy(a.data(), b.data(), bytes, a.stream);
  };
  constexpr int trips = 10;
  const yoke::Event start(a.device, yoke::Event::Timing::on);
  const yoke::Event stop(a.device, yoke::Event::Timing::on);
  round_trip();
  a.stream.record(start);
  for (int trip = 0; trip < trips; ++trip) round_trip();
  a.stream.record(stop);
  stop.sync();
  const bool direct = yoke::copy_route(b.data(), a.data(), a.stream) == yoke::Route::direct;
  std::printf("%s copies between %s and %s: %.1f GB/s%s\n", direct ? "direct" : "staged", a.device.label().c_str(),
              b.device.label().c_str(), 2.0 * trips * bytes / stop.since(start).count() / 1e9,
              a.device.info().modelled_time ? " (modelled)" : "");
}

/// Fills `side`'s buffer with twice the other's.
void double_from(const Side& side, const Side& other) {
  side.stream.wait(other.stream.record());
  const bool direct = other.pool.is_accessible_from(side.device);
  if (!direct) yoke::copy(side.data(), other.data(), bytes, side.stream);
  const float* from = direct ? other.data() : side.data();
  yoke::parallel_for(side.stream, count, Double{side.data(), from},
                     {MemoryAccess::read(from, count), MemoryAccess::write(side.data(), count)});
  std::printf("a kernel on %s reads %s memory of %s\n", side.device.label().c_str(), direct ? "the" : "a copy of the",
              other.device.label().c_str());
}

int count_wrong_values(const std::vector<yoke::Device>& devices) {
  if (devices.size() < 2) throw yoke::InputError("two devices are needed; split one, as in cpu/2 or cuda:0/2");
  const Side a(devices[0]);
  const Side b(devices[1]);
  if (a.device.has_peer_access_to(b.device)) b.pool.enable_access(a.device);
  if (b.device.has_peer_access_to(a.device)) a.pool.enable_access(b.device);

  a.stream.wait(b.stream.record());  // b's buffer exists from that point on
  yoke::parallel_for(a.stream, count, Start{a.data()}, {MemoryAccess::write(a.data(), count)});
  time_copies(a, b);
  double_from(b, a);
  double_from(a, b);

  int wrong = 0;
  yoke::parallel_sum(a.stream, count, &wrong, IsWrong{a.data()}, {MemoryAccess::read(a.data(), count)});
  a.stream.sync();
  return wrong;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const int wrong = count_wrong_values(argc > 1 ? yoke::devices(argv[1]) : default_devices());
    std::printf("%d of %lld values are wrong\n", wrong, static_cast<long long>(count));
    return wrong == 0 ? 0 : 1;
  } catch (const yoke::Error& error) {
    std::fprintf(stderr, "peer_to_peer: %s\n", error.what());
    return dynamic_cast<const yoke::InputError*>(&error) != nullptr ? 2 : 1;
  }
}
