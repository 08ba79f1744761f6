#include <algorithm>
#include <utility>

#include "transports/common/event_exchange.hpp"
#include "transports/common/messages.hpp"

namespace yoke::detail {
namespace {

void add_once(std::vector<int>& devices, int device) {
  if (std::ranges::find(devices, device) == devices.end()) devices.push_back(device);
}

// Each device reuses one `opened` and one `sent` event. A wait refers to the event's latest recording, so reuse is safe
// if every wait has been issued before the event is recorded again. That holds because a phase returns for all devices
// before the next starts for any, and a whole phase always lies between the wait and the next recording: `receive` for
// `opened`, and this exchange's `open` or a phase of another exchange for `sent`.
class EventExchange final : public Exchange {
 public:
  EventExchange(std::span<const Device> devices, LocalPlan plan) : move_(plan.move), scratch_(std::move(plan.scratch)) {
    for (const Device& device : devices) parts_.push_back({.opened = Event(device), .sent = Event(device)});
    for (const Message& push : plan.pushes) add(push, parts_[push.from.device].pushes);
    for (const Message& pull : plan.pulls) add(pull, parts_[pull.to.device].pulls);
  }

  void open(int local, const Stream& stream) override {
    Part& part = parts_[local];
    if (!part.senders.empty()) stream.record(part.opened);
    part.is_open = true;
  }

  void send(int local, const Stream& stream) override {
    Part& part = parts_[local];
    if (std::exchange(part.is_open, false)) {
      for (const int receiver : part.receivers) stream.wait(parts_[receiver].opened);
    }
    if (!part.pushes.empty()) move_(part.pushes, stream);
    if (!part.receivers.empty()) stream.record(part.sent);
  }

  void receive(int local, const Stream& stream) override {
    const Part& part = parts_[local];
    for (const int sender : part.senders) stream.wait(parts_[sender].sent);
    if (!part.pulls.empty()) move_(part.pulls, stream);
  }

 private:
  struct Part {
    Event opened;
    Event sent;
    std::vector<BoxCopy> pushes;
    std::vector<BoxCopy> pulls;
    std::vector<int> senders;  ///< excludes this device, as does `receivers`
    std::vector<int> receivers;
    bool is_open = false;
  };

  void add(const Message& message, std::vector<BoxCopy>& copies) {
    if (message.extent.bytes() > 0) copies.push_back(local_copy(message, 0));
    if (message.from.device == message.to.device) return;
    add_once(parts_[message.from.device].receivers, message.to.device);
    add_once(parts_[message.to.device].senders, message.from.device);
  }

  std::vector<Part> parts_;
  decltype(LocalPlan::move) move_;
  std::unique_ptr<TeamMemory> scratch_;
};

}  // namespace

std::unique_ptr<Exchange> make_event_exchange(std::span<const Device> devices, LocalPlan plan) {
  return std::make_unique<EventExchange>(devices, std::move(plan));
}

}  // namespace yoke::detail
