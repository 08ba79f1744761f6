#include <chrono>
#include <cstring>
#include <limits>

#include <yoke/core/size.hpp>

#include "backends/cpu/queue.hpp"
#include "backends/cpu/stream.hpp"
#include "runtime/boxes.hpp"

namespace yoke::cpu {
namespace {

using Clock = std::chrono::steady_clock;

// A copy or fill of this size takes about as long as waking a thread to share it.
constexpr std::size_t task_bytes = std::size_t{1} << 20;

/// A point in a queue.
struct Mark {
  std::shared_ptr<Queue> queue;
  Queue::Ticket ticket = 0;
  std::shared_ptr<Clock::time_point> time;
};

class CpuEvent final : public detail::EventImpl {
 public:
  CpuEvent(const Device& device, Event::Timing timing) : EventImpl(device), timing_(timing) {}

  void move_to_end_of(const std::shared_ptr<Queue>& queue) {
    Mark end{.queue = queue};
    if (timing_ == Event::Timing::on) {
      end.time = std::make_shared<Clock::time_point>();
      queue->push([time = end.time] { *time = Clock::now(); });
    }
    end.ticket = queue->last_ticket();
    const std::scoped_lock lock(mutex_);
    mark_ = std::move(end);
  }

  Mark mark() {
    const std::scoped_lock lock(mutex_);
    return mark_;
  }

  bool is_done() override { return finish(Seconds::zero()); }

  bool finish(Seconds limit) override {
    const Mark point = mark();
    if (!point.queue) return true;
    const bool done = point.queue->wait(point.ticket, limit);
    point.queue->rethrow(point.ticket, /*forget=*/false);
    return done;
  }

  Seconds since(EventImpl& start) override { return *mark().time - *static_cast<CpuEvent&>(start).mark().time; }

 private:
  Event::Timing timing_;
  std::mutex mutex_;
  Mark mark_;
};

/// Has a thread of its own, so that a stream that waits never holds up another.
class CpuStream final : public detail::StreamImpl {
 public:
  CpuStream(const Device& device, Workers& workers, Stream::Priority priority)
      : StreamImpl(device),
        workers_(workers),
        urgent_(priority == Stream::Priority::high),
        thread_([device, queue = queue_] {
          device.bind_this_thread();
          queue->serve();
        }) {}

  ~CpuStream() override {
    if (queue_->close()) {
      thread_.join();
    } else {
      thread_.detach();
    }
  }

  bool is_done() override { return finish(Seconds::zero()); }

  bool finish(Seconds limit) override {
    const Queue::Ticket ticket = queue_->last_ticket();
    const bool done = queue_->wait(ticket, limit);
    queue_->rethrow(ticket, /*forget=*/true);
    return done;
  }

  void record(detail::EventImpl& event) override { static_cast<CpuEvent&>(event).move_to_end_of(queue_); }

  void wait(detail::EventImpl& event) override {
    Mark mark = static_cast<CpuEvent&>(event).mark();
    if (!mark.queue || mark.queue == queue_ || mark.queue->wait(mark.ticket, Seconds::zero())) return;
    // The deadline is that of whoever syncs this stream.
    call([mark = std::move(mark)] { mark.queue->wait(mark.ticket, Seconds(std::numeric_limits<double>::infinity())); });
  }

  void call(std::function<void()> function) override { queue_->push(std::move(function)); }

  void launch_host(detail::HostKernel kernel) override { run_tasks(kernel.tasks, std::move(kernel.run)); }

  void copy(const BoxCopy& box) override {
    const detail::Pieces pieces(box, task_bytes);
    run_tasks(static_cast<std::int64_t>(pieces.size()),
              [pieces](std::int64_t task) { detail::copy_on_host(pieces[static_cast<std::size_t>(task)]); });
  }

  void copy_by_kernel(std::span<const BoxCopy> boxes) override {
    for (const BoxCopy& box : boxes) copy(box);
  }

  void fill(void* to, std::byte value, std::size_t bytes) override {
    run_tasks(static_cast<std::int64_t>(ceil_div(bytes, task_bytes)), [=](std::int64_t task) {
      const std::size_t offset = static_cast<std::size_t>(task) * task_bytes;
      std::memset(static_cast<std::byte*>(to) + offset, static_cast<int>(value), std::min(task_bytes, bytes - offset));
    });
  }

 private:
  void run_tasks(std::int64_t count, Workers::Task task) {
    call([&workers = workers_, count, task = std::move(task), urgent = urgent_] { workers.run(count, task, urgent); });
  }

  Workers& workers_;
  bool urgent_;
  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  std::thread thread_;
};

}  // namespace

std::unique_ptr<detail::StreamImpl> make_stream(const Device& device, Workers& workers, Stream::Priority priority) {
  return std::make_unique<CpuStream>(device, workers, priority);
}

std::unique_ptr<detail::EventImpl> make_event(const Device& device, Event::Timing timing) {
  return std::make_unique<CpuEvent>(device, timing);
}

}  // namespace yoke::cpu
