#include <chrono>
#include <limits>

#include "backends/common/threaded_stream.hpp"
#include "runtime/floating_point.hpp"

namespace yoke::detail {
namespace {

using Clock = std::chrono::steady_clock;

/// A point in a queue.
struct Mark {
  std::shared_ptr<Queue> queue;
  Queue::Ticket ticket = 0;
  std::shared_ptr<Clock::time_point> time;
};

class ThreadedEvent final : public EventImpl {
 public:
  ThreadedEvent(const Device& device, Event::Timing timing) : EventImpl(device), timing_(timing) {}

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

  Seconds since(EventImpl& start) override { return *mark().time - *static_cast<ThreadedEvent&>(start).mark().time; }

 private:
  Event::Timing timing_;
  std::mutex mutex_;
  Mark mark_;
};

}  // namespace

ThreadedStream::ThreadedStream(const Device& device)
    : StreamImpl(device), thread_([device, queue = queue_] {
        device.bind_this_thread();
        const ScopedDefaultFloatingPoint arithmetic;
        queue->serve();
      }) {}

ThreadedStream::~ThreadedStream() {
  if (queue_->close()) {
    thread_.join();
  } else {
    thread_.detach();
  }
}

bool ThreadedStream::finish(Seconds limit) {
  settle();
  const Queue::Ticket ticket = queue_->last_ticket();
  const bool done = queue_->wait(ticket, limit);
  queue_->rethrow(ticket, /*forget=*/true);
  return done;
}

void ThreadedStream::record(EventImpl& event) {
  settle();
  static_cast<ThreadedEvent&>(event).move_to_end_of(queue_);
}

void ThreadedStream::wait(EventImpl& event) {
  Mark mark = static_cast<ThreadedEvent&>(event).mark();
  if (!mark.queue || mark.queue == queue_ || mark.queue->wait(mark.ticket, Seconds::zero())) return;
  // This wait has no deadline of its own. The host's sync of this stream has one.
  push([mark = std::move(mark)] { mark.queue->wait(mark.ticket, Seconds(std::numeric_limits<double>::infinity())); });
}

void ThreadedStream::call(std::function<void()> function) {
  settle();
  push(std::move(function));
}

std::unique_ptr<EventImpl> make_threaded_event(const Device& device, Event::Timing timing) {
  return std::make_unique<ThreadedEvent>(device, timing);
}

}  // namespace yoke::detail
