#include <algorithm>
#include <cstdint>
#include <new>

#include <fmt/core.h>

#include <yoke/comm/process_group.hpp>
#include <yoke/core/error.hpp>

namespace yoke {
namespace {

/// An exception, as it travels between ranks.
struct Outcome {
  enum class Kind : std::uint8_t { none, unavailable, input, device, timeout, out_of_memory, bad_alloc, other };

  Kind kind = Kind::none;
  std::size_t needed_bytes = 0;
  std::size_t free_bytes = 0;
};

Outcome classify(const std::exception& error) {
  using enum Outcome::Kind;
  if (const auto* full = dynamic_cast<const OutOfMemory*>(&error)) {
    return {out_of_memory, full->needed_bytes(), full->free_bytes()};
  }
  if (dynamic_cast<const Unavailable*>(&error) != nullptr) return {unavailable};
  if (dynamic_cast<const InputError*>(&error) != nullptr) return {input};
  if (dynamic_cast<const DeviceError*>(&error) != nullptr) return {device};
  if (dynamic_cast<const Timeout*>(&error) != nullptr) return {timeout};
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return {bad_alloc};
  return {other};
}

std::exception_ptr rebuild(const Outcome& outcome, const std::string& message) {
  using enum Outcome::Kind;
  switch (outcome.kind) {
    case unavailable:
      return std::make_exception_ptr(Unavailable(message));
    case input:
      return std::make_exception_ptr(InputError(message));
    case device:
      return std::make_exception_ptr(DeviceError(message));
    case timeout:
      return std::make_exception_ptr(Timeout(message));
    case bad_alloc:
      return std::make_exception_ptr(std::bad_alloc());
    case out_of_memory: {
      OutOfMemory error("", outcome.needed_bytes, outcome.free_bytes);
      static_cast<Error&>(error) = Error(message);
      return std::make_exception_ptr(error);
    }
    default:
      return std::make_exception_ptr(Error(message));
  }
}

}  // namespace

std::vector<std::string> ProcessGroup::all_gather_text(std::string_view mine) {
  const std::size_t length = mine.size();
  const std::vector<std::size_t> lengths = all_gather_values(std::span(&length, 1));
  std::vector<std::string> texts(lengths.size());
  const std::size_t longest = std::ranges::max(lengths);
  if (longest == 0) return texts;
  std::string padded(mine);
  padded.resize(longest);
  const std::vector<char> all = all_gather_values<char>(padded);
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i].assign(&all[i * longest], lengths[i]);
  return texts;
}

void ProcessGroup::agree(const std::function<void()>& local_work) {
  if (size() == 1) return local_work();
  Outcome mine;
  std::string message;
  std::exception_ptr own_error;
  try {
    local_work();
  } catch (const std::exception& error) {
    mine = classify(error);
    message = error.what();
    own_error = std::current_exception();
  }
  const std::vector<Outcome> outcomes = all_gather_values<Outcome>({&mine, 1});
  const auto failed = [](const Outcome& outcome) { return outcome.kind != Outcome::Kind::none; };
  const auto first = std::ranges::find_if(outcomes, failed);
  if (first == outcomes.end()) return;

  const auto culprit = static_cast<std::size_t>(first - outcomes.begin());
  message = all_gather_text(message)[culprit];
  if (!std::ranges::all_of(outcomes, failed)) message = fmt::format("rank {}: {}", culprit, message);
  // An exception type that yoke does not know cannot be rebuilt on other ranks, so a rank that threw one rethrows its
  // own.
  const bool keep_own = first->kind == Outcome::Kind::other && mine.kind == Outcome::Kind::other;
  agreed_error_ = keep_own ? own_error : rebuild(*first, message);
  std::rethrow_exception(agreed_error_);
}

void ProcessGroup::collectively(std::string_view call, const std::function<void()>& body) {
  if (size() == 1) return body();
  enter(call);
  const int outer_depth = depth_++;
  try {
    body();
  } catch (const std::exception& error) {
    depth_ = outer_depth;
    if (std::current_exception() == agreed_error_ || dynamic_cast<const InputError*>(&error) != nullptr) throw;
    abort(fmt::format("{} failed: {}", call, error.what()));
  } catch (...) {
    abort(fmt::format("{} failed with an exception of unknown type", call));
  }
  depth_ = outer_depth;
}

}  // namespace yoke
