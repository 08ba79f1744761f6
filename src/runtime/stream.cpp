#include <algorithm>

#include <fmt/core.h>

#include <yoke/core/error.hpp>
#include <yoke/runtime/stream.hpp>

#include "runtime/backend.hpp"
#include "runtime/staging.hpp"

namespace yoke {

/// An event is done when all its parts are. Recording reuses a part only if nothing else holds a reference to it, so a
/// snapshot of the parts is not affected by later recordings.
struct detail::EventState {
  using Parts = std::vector<std::shared_ptr<EventImpl>>;

  Parts snapshot() {
    const std::scoped_lock lock(mutex);
    return parts;
  }

  std::mutex mutex;
  Parts parts;
  Event::Timing timing = Event::Timing::off;
  bool recorded = false;
};

namespace {

[[noreturn]] void time_out(const Device& device, Seconds limit) {
  throw Timeout(fmt::format("{} did not finish its work within {:g} s; if that work is healthy, raise YOKE_TIMEOUT",
                            device.label(), limit.count()));
}

void finish(detail::EventImpl& event, Seconds limit) {
  if (!event.finish(limit)) time_out(event.device(), limit);
}

std::shared_ptr<detail::EventImpl> timed_part(detail::EventState& state) {
  const std::scoped_lock lock(state.mutex);
  if (state.timing == Event::Timing::off) throw InputError("Event::since needs events made with Timing::on");
  if (!state.recorded || !state.parts.front()->is_done()) {
    throw InputError("Event::since needs events that were recorded and are done; sync the later one first");
  }
  return state.parts.front();
}

}  // namespace

Event::Event() : state_(std::make_shared<detail::EventState>()) {}

Event::Event(const Device& device, Timing timing) : Event() {
  state_->timing = timing;
  state_->parts.push_back(device.impl().make_event(timing));
}

Event Event::combine(std::span<const Event> events) {
  Event all;
  for (const Event& event : events) std::ranges::move(event.state().snapshot(), std::back_inserter(all.state_->parts));
  return all;
}

bool Event::is_done() const {
  return std::ranges::all_of(state().snapshot(), [](const auto& part) { return part->is_done(); });
}

void Event::sync(Seconds limit) const {
  for (const auto& part : state().snapshot()) finish(*part, limit);
}

Seconds Event::since(const Event& start) const {
  const auto first = timed_part(start.state());
  const auto last = timed_part(state());
  if (!first->device().impl().shares_memory_with(last->device().impl())) {
    throw InputError(fmt::format("Event::since needs events of one device, not of {} and {}", first->device().label(),
                                 last->device().label()));
  }
  return last->since(*first);
}

Stream::Stream(std::shared_ptr<detail::StreamImpl> impl) : impl_(std::move(impl)) {}

Stream::Stream(const Device& device, Priority priority)
    : impl_(device.impl().make_stream(priority).release(), [](detail::StreamImpl* stream) {
        const std::unique_ptr<detail::StreamImpl> owner(stream);
        detail::report_failure_of([stream] {
          if (!stream->hung_ && !stream->finish(timeout())) time_out(stream->device(), timeout());
        });
      }) {}

Stream Stream::wrap(const Device& device, void* native_stream) {
  return Stream(device.impl().wrap_stream(native_stream));
}

const Device& Stream::device() const { return impl().device(); }

void* Stream::native() const { return impl().native(); }

void Stream::record(const Event& event) const {
  detail::EventState& state = event.state();
  const std::scoped_lock lock(state.mutex);
  const bool reusable =
      state.parts.size() == 1 && state.parts.front().use_count() == 1 && state.parts.front()->device() == device();
  if (!reusable) state.parts = {device().impl().make_event(state.timing)};
  impl().record(*state.parts.front());
  state.recorded = true;
}

Event Stream::record() const {
  Event event(device());
  record(event);
  return event;
}

void Stream::wait(const Event& event) const {
  const std::scoped_lock lock(event.state().mutex);
  for (const auto& part : event.state().parts) {
    if (part->device().impl().shares_driver_with(device().impl())) {
      impl().wait(*part);
    } else {
      impl().call([part, limit = timeout()] { finish(*part, limit); });
    }
  }
}

bool Stream::is_done() const { return impl().is_done(); }

void Stream::sync(Seconds limit) const {
  const bool finished = impl().finish(limit);
  impl().hung_ = !finished && limit >= timeout();
  if (!finished) time_out(device(), limit);
}

}  // namespace yoke
