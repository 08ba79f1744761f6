#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "backends/common/queue.hpp"
#include "runtime/backend.hpp"

namespace yoke::detail {

/// Runs its operations on a thread of its own, so that a stream that waits never holds up another.
class ThreadedStream : public StreamImpl {
 public:
  explicit ThreadedStream(const Device& device);
  ~ThreadedStream() override;

  bool is_done() final { return finish(Seconds::zero()); }
  bool finish(Seconds limit) final;
  void record(EventImpl& event) final;
  void wait(EventImpl& event) final;
  void call(std::function<void()> function) final;

 protected:
  void push(std::function<void()> operation) { queue_->push(std::move(operation)); }

 private:
  /// For a subclass whose operations only start work elsewhere: pushes an operation that waits for that work.
  virtual void settle() {}

  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
  std::thread thread_;
};

/// The event that a ThreadedStream records and waits for.
std::unique_ptr<EventImpl> make_threaded_event(const Device& device, Event::Timing timing);

}  // namespace yoke::detail
