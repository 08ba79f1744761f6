// A stream is an in-order queue, fed by a thread of its own. That thread does the waiting for other streams, so no SYCL
// event ever leaves its context, and no host task blocks the runtime's few threads.

#include <bit>
#include <cstring>
#include <utility>

#include <yoke/core/error.hpp>
#include <yoke/runtime/detail/sycl_loops.hpp>

#include "backends/common/threaded_stream.hpp"
#include "backends/sycl/device.hpp"
#include "backends/sycl/stream.hpp"
#include "runtime/boxes.hpp"

namespace yoke::sycl_backend {
namespace {

constexpr std::size_t bounce_bytes = std::size_t{2} << 20;

template <class Word>
struct CopyWords {
  void operator()(const sycl::nd_item<1>& item) const {
    const std::size_t byte = item.get_global_id(0) * sizeof(Word);
    if (byte >= box.extent.bytes()) return;
    const std::size_t line = byte / box.extent.row_bytes;
    const auto offset = [&](const Pitch& pitch) {
      return (line / box.extent.rows * pitch.plane + line % box.extent.rows * pitch.row + byte % box.extent.row_bytes) /
             sizeof(Word);
    };
    static_cast<Word*>(box.to)[offset(box.to_pitch)] = static_cast<const Word*>(box.from)[offset(box.from_pitch)];
  }
  BoxCopy box;
};

/// What a queue may do with one side of a copy.
enum class Reach {
  kernel,     ///< any operation
  pageable,   ///< only a contiguous memcpy
  host_only,  ///< nothing, because it belongs to another context
};

/// The queue, as the stream's thread uses it.
class Feeder {
 public:
  explicit Feeder(const Device& device)
      : device_(device),
        queue_(sycl_device(device).context(), sycl_device(device).native(), rethrow_first,
               sycl::property::queue::in_order()) {}

  [[nodiscard]] const std::string& label() const { return device_.label(); }
  void drain() { queue_.wait_and_throw(); }
  void submit(const detail::SyclKernel& kernel) {
    queue_.submit([&](sycl::handler& handler) { kernel.submit(&handler); });
  }

  void fill(void* to, Reach reach, std::byte value, std::size_t bytes) {
    if (reach == Reach::kernel) {
      queue_.memset(to, static_cast<int>(value), bytes);
    } else {
      drain();
      std::memset(to, static_cast<int>(value), bytes);
    }
  }

  void copy(const BoxCopy& box, Reach to, Reach from, bool by_kernel) {
    const bool one_block = box.extent.rows == 1 && to != Reach::host_only && from != Reach::host_only;
    if (to != Reach::kernel && from != Reach::kernel) {
      drain();
      detail::copy_on_host(box);
    } else if (to == from && (by_kernel || !one_block)) {
      copy_words(box);
    } else if (one_block) {
      queue_.memcpy(box.to, box.from, box.extent.row_bytes);
    } else {
      bounce(box, to, from);
    }
  }

 private:
  static void rethrow_first(const sycl::exception_list& errors) {
    if (errors.size() > 0) std::rethrow_exception(*errors.begin());
  }

  void copy_words(const BoxCopy& box) {
    const std::size_t all = std::bit_cast<std::size_t>(box.to) | std::bit_cast<std::size_t>(box.from) |
                            box.extent.row_bytes | box.to_pitch.row | box.from_pitch.row;
    if (all % sizeof(std::uint32_t) == 0) return copy_in<std::uint32_t>(box);
    copy_in<std::uint8_t>(box);
  }

  template <class Word>
  void copy_in(const BoxCopy& box) {
    queue_.submit([&](sycl::handler& handler) {
      detail::submit_groups(handler, ceil_div(box.extent.bytes(), sizeof(Word) * detail::sycl_lanes),
                            CopyWords<Word>{box});
    });
  }

  /// Copies through a pinned buffer of this context. The host copies the side that the queue cannot use.
  void bounce(const BoxCopy& box, Reach to, Reach from) {
    if (bounce_.size_bytes() == 0) bounce_ = Buffer(device_, bounce_bytes, MemoryKind::pinned);
    const detail::Pieces pieces(box, bounce_bytes);
    for (std::size_t index = 0; index < pieces.size(); ++index) {
      const BoxCopy piece = pieces[index];
      const Pitch packed = Pitch::packed(piece.extent);
      const auto as_pinned = [](Reach other) { return other == Reach::kernel ? Reach::kernel : Reach::host_only; };
      copy(detail::simplified({bounce_.data(), packed, piece.from, piece.from_pitch, piece.extent}), as_pinned(from),
           from, false);
      copy(detail::simplified({piece.to, piece.to_pitch, bounce_.data(), packed, piece.extent}), to, as_pinned(to),
           false);
    }
  }

  Device device_;
  Buffer bounce_;
  sycl::queue queue_;
};

class SyclStream final : public detail::ThreadedStream {
 public:
  explicit SyclStream(const Device& device)
      : ThreadedStream(device),
        feeder_(checked(device.label(), "making a queue", [&] { return std::make_shared<Feeder>(device); })) {}

  void launch_sycl(const detail::SyclKernel& kernel, std::span<const detail::MemoryAccess> accesses) override {
    for (const detail::MemoryAccess& access : accesses) {
      if (reach_of(access.data) != Reach::host_only) continue;
      throw DeviceError("a kernel on " + device().label() + " cannot use pinned or managed memory of " +
                        detail::locate(access.data).owner->info().label + "; allocate it on " + device().label());
    }
    feed("a kernel", [kernel](Feeder& feeder) { feeder.submit(kernel); });
  }

  void copy(const BoxCopy& box) override { feed_copy(box, false); }

  void copy_by_kernel(std::span<const BoxCopy> boxes) override {
    for (const BoxCopy& box : boxes) feed_copy(box, true);
  }

  void fill(void* to, std::byte value, std::size_t bytes) override {
    feed("a fill", [=, reach = reach_of(to)](Feeder& feeder) { feeder.fill(to, reach, value, bytes); });
  }

 private:
  Reach reach_of(const void* pointer) const {
    const detail::Location location = detail::locate(pointer, &device().impl());
    if (location.owner == nullptr) return Reach::pageable;
    return sycl_device(device()).can_address(location) ? Reach::kernel : Reach::host_only;
  }

  void feed_copy(const BoxCopy& box, bool by_kernel) {
    feed("a copy", [box, to = reach_of(box.to), from = reach_of(box.from), by_kernel](Feeder& feeder) {
      feeder.copy(box, to, from, by_kernel);
    });
  }

  void push_checked(std::string_view doing, std::function<void(Feeder&)> operation) {
    push([feeder = feeder_, doing, operation = std::move(operation)] {
      checked(feeder->label(), doing, [&] { operation(*feeder); });
    });
  }

  void feed(std::string_view doing, std::function<void(Feeder&)> operation) {
    const std::scoped_lock lock(mutex_);
    push_checked(doing, std::move(operation));
    settled_ = false;
  }

  void settle() override {
    const std::scoped_lock lock(mutex_);
    if (!std::exchange(settled_, true)) push_checked("its work", &Feeder::drain);
  }

  std::shared_ptr<Feeder> feeder_;  ///< shared with operations, which outlive a stream that has hung
  std::mutex mutex_;
  bool settled_ = true;
};

}  // namespace

std::unique_ptr<detail::StreamImpl> make_stream(const Device& device) { return std::make_unique<SyclStream>(device); }

}  // namespace yoke::sycl_backend
