#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace yoke {

/// The processes of a team, and the few host messages that they need. Every rank makes the same calls in the same
/// order. All but `enter` throw Timeout when a rank does not answer in time.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;

  /// Waits until every rank has reached `call`. There is no deadline, because a rank may take as long as it likes
  /// between calls to yoke. Throws on every rank if one has reached a different call, or has left the group.
  virtual void enter(std::string_view call) = 0;

  /// Fills `all` with every rank's `mine`, in rank order. `mine` has the same size on every rank.
  virtual void all_gather(std::span<const std::byte> mine, std::span<std::byte> all) = 0;
  virtual void broadcast(std::span<std::byte> data, int root) = 0;
  /// Only the two ranks concerned call these.
  virtual void send(std::span<const std::byte> data, int to) = 0;
  virtual void receive(std::span<std::byte> data, int from) = 0;

  /// Prints `reason` and ends every rank with a non-zero status.
  [[noreturn]] virtual void abort(std::string_view reason) = 0;

  /// For a process that is exiting: leaves every group, and returns once all other ranks have left too.
  virtual void await_exit() = 0;

  template <class T>
    requires std::is_trivially_copyable_v<T>
  [[nodiscard]] std::vector<T> all_gather_values(std::span<const T> mine) {
    std::vector<T> all(mine.size() * static_cast<std::size_t>(size()));
    all_gather(std::as_bytes(mine), std::as_writable_bytes(std::span(all)));
    return all;
  }

  /// Every rank's text, in rank order.
  [[nodiscard]] std::vector<std::string> all_gather_text(std::string_view mine);

  /// Runs `local_work`, which makes no call on the group. If it throws on any rank, the lowest such rank's error is
  /// thrown on all of them, with its type.
  void agree(const std::function<void()>& local_work);

  /// Enters `call` and runs `body`, which may make calls on the group. An InputError, or an error from `agree`, is
  /// taken to be thrown on every rank, and propagates. Any other error would leave the other ranks waiting, so with
  /// several ranks it aborts the job.
  void collectively(std::string_view call, const std::function<void()>& body);

 protected:
  /// Whether this rank is inside `collectively`. If so, all ranks are, and a nested `enter` has a deadline like any
  /// other wait.
  [[nodiscard]] bool inside_call() const { return depth_ > 0; }

 private:
  int depth_ = 0;
  std::exception_ptr agreed_error_;
};

}  // namespace yoke
