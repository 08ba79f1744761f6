#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "stencil/run/issuer.hpp"

namespace yoke::detail {
namespace {

class OneThread final : public Issuer {
 public:
  explicit OneThread(int devices) : devices_(devices) {}

  void issue(const Script& script, const Player& play) override {
    for (const Instruction& instruction : script.instructions) {
      for (int local = 0; local < devices_; ++local) play(instruction, local);
    }
  }

 private:
  int devices_;
};

class ThreadPerDevice final : public Issuer {
 public:
  explicit ThreadPerDevice(const std::vector<Stream>& streams) : devices_(static_cast<int>(streams.size())) {
    for (int local = 0; local < devices_; ++local) {
      threads_.emplace_back([this, local, device = streams[local].device()](const std::stop_token& stop) {
        device.bind_this_thread();
        serve(local, stop);
      });
    }
  }

  void issue(const Script& script, const Player& play) override {
    std::unique_lock lock(mutex_);
    script_ = &script;
    player_ = &play;
    arrivals_ = 0;
    failed_ = false;
    working_ = devices_;
    ++round_;
    started_.notify_all();
    finished_.wait(lock, [&] { return working_ == 0; });
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
  }

 private:
  void serve(int local, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    for (std::int64_t served = 0; started_.wait(lock, stop, [&] { return round_ > served; }); ++served) {
      lock.unlock();
      std::exception_ptr error;
      try {
        play_script(local);
      } catch (...) {
        error = std::current_exception();
        failed_ = true;
      }
      lock.lock();
      if (!error_) error_ = std::move(error);
      if (--working_ == 0) finished_.notify_one();
    }
  }

  void play_script(int local) {
    std::int64_t expected = 0;
    for (const Instruction& instruction : script_->instructions) {
      (*player_)(instruction, local);
      if (!ends_in_barrier(instruction)) continue;
      // Spin, because the other threads are only microseconds away and sleeping would cost more. The spin needs no
      // deadline: any wait that holds up another thread has its own, and a thread that throws sets `failed_`.
      expected += devices_;
      for (++arrivals_; arrivals_ < expected; std::this_thread::yield()) {
        if (failed_) return;
      }
    }
  }

  int devices_;
  const Script* script_ = nullptr;
  const Player* player_ = nullptr;
  std::atomic<std::int64_t> arrivals_ = 0;
  std::atomic<bool> failed_ = false;
  std::mutex mutex_;
  std::condition_variable_any started_;
  std::condition_variable finished_;
  std::int64_t round_ = 0;
  int working_ = 0;
  std::exception_ptr error_;
  std::vector<std::jthread> threads_;
};

/// One graph holds a script for all local devices, and runs in the first one's stream.
class Graphs final : public Issuer {
 public:
  Graphs(const std::vector<Stream>& streams, bool at_first_sight)
      : streams_(streams), at_first_sight_(at_first_sight), direct_(static_cast<int>(streams.size())) {
    for (const Stream& stream : streams_) events_.emplace_back(stream.device());
  }

  void issue(const Script& script, const Player& play) override {
    constexpr std::size_t most_scripts = 32;  // a step that reads its StepNumber never repeats a script
    auto seen = std::ranges::find(seen_, script, &Seen::script);
    if (seen == seen_.end()) {
      if (seen_.size() >= most_scripts) seen_.clear();
      seen = seen_.insert(seen_.end(), {script});
      if (!at_first_sight_) return direct_.issue(script, play);
    }
    if (!seen->graph) seen->graph = capture(streams_.front(), [&] { fork_and_join(script, play); });
    seen->graph->launch();
  }

  void forget() override { seen_.clear(); }

 private:
  struct Seen {
    Script script;
    std::unique_ptr<Graph> graph;
  };

  void fork_and_join(const Script& script, const Player& play) {
    streams_.front().record(events_.front());
    for (std::size_t local = 1; local < streams_.size(); ++local) streams_[local].wait(events_.front());
    direct_.issue(script, play);
    for (std::size_t local = 1; local < streams_.size(); ++local) {
      streams_[local].record(events_[local]);
      streams_.front().wait(events_[local]);
    }
  }

  std::vector<Stream> streams_;
  bool at_first_sight_;
  std::vector<Event> events_;
  OneThread direct_;
  std::vector<Seen> seen_;
};

}  // namespace

std::unique_ptr<Issuer> make_issuer(const Model& model, const std::vector<Stream>& streams, bool replays) {
  if (model.graphs || replays) return std::make_unique<Graphs>(streams, model.graphs);
  if (model.driver == Driver::thread_per_device) return std::make_unique<ThreadPerDevice>(streams);
  return std::make_unique<OneThread>(static_cast<int>(streams.size()));
}

}  // namespace yoke::detail
