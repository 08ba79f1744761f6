#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "stencil/issuer.hpp"

namespace yoke::detail {
namespace {

class OneThread final : public Issuer {
 public:
  explicit OneThread(int devices) : devices_(devices) {}

  void issue(const Script& script) override {
    for (const Script::Line& line : script.lines) {
      for (int local = 0; local < devices_; ++local) line.issue(local);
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

  void issue(const Script& script) override {
    std::unique_lock lock(mutex_);
    script_ = &script;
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
        play(local);
      } catch (...) {
        error = std::current_exception();
        failed_ = true;
      }
      lock.lock();
      if (!error_) error_ = std::move(error);
      if (--working_ == 0) finished_.notify_one();
    }
  }

  void play(int local) {
    std::int64_t expected = 0;
    for (const Script::Line& line : script_->lines) {
      line.issue(local);
      if (!line.barrier) continue;
      // The others are microseconds away, which is less than sleeping costs. Their own waits have deadlines.
      expected += devices_;
      for (++arrivals_; arrivals_ < expected; std::this_thread::yield()) {
        if (failed_) return;
      }
    }
  }

  int devices_;
  const Script* script_ = nullptr;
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
  explicit Graphs(const std::vector<Stream>& streams) : streams_(streams), direct_(static_cast<int>(streams.size())) {
    for (const Stream& stream : streams_) events_.emplace_back(stream.device());
  }

  void issue(const Script& script) override {
    constexpr std::size_t most_graphs = 32;  // a step that sees its number never repeats a script
    if (graphs_.size() >= most_graphs && !graphs_.contains(script.key)) graphs_.clear();
    std::unique_ptr<Graph>& graph = graphs_[script.key];
    if (!graph) graph = capture(streams_.front(), [&] { fork_and_join(script); });
    graph->launch();
  }

 private:
  void fork_and_join(const Script& script) {
    streams_.front().record(events_.front());
    for (std::size_t local = 1; local < streams_.size(); ++local) streams_[local].wait(events_.front());
    direct_.issue(script);
    for (std::size_t local = 1; local < streams_.size(); ++local) {
      streams_[local].record(events_[local]);
      streams_.front().wait(events_[local]);
    }
  }

  std::vector<Stream> streams_;
  std::vector<Event> events_;
  OneThread direct_;
  std::map<std::vector<std::int64_t>, std::unique_ptr<Graph>> graphs_;
};

}  // namespace

std::unique_ptr<Issuer> make_issuer(const Model& model, const std::vector<Stream>& streams) {
  if (model.graphs) return std::make_unique<Graphs>(streams);
  if (model.driver == Driver::thread_per_device) return std::make_unique<ThreadPerDevice>(streams);
  return std::make_unique<OneThread>(static_cast<int>(streams.size()));
}

}  // namespace yoke::detail
