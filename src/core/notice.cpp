#include <cstdio>
#include <mutex>
#include <utility>

#include <fmt/core.h>

#include <yoke/core/notice.hpp>

namespace yoke {
namespace {

struct Sink {
  std::mutex mutex;
  NoticeHandler handler = [](std::string_view message) { fmt::print(stderr, "yoke: {}\n", message); };
};

Sink& sink() {
  static Sink& instance = *new Sink;  // never destroyed: static destructors may still report
  return instance;
}

}  // namespace

void notice(std::string_view message) {
  const std::scoped_lock lock(sink().mutex);
  if (sink().handler) sink().handler(message);
}

NoticeHandler set_notice_handler(NoticeHandler handler) {
  const std::scoped_lock lock(sink().mutex);
  return std::exchange(sink().handler, std::move(handler));
}

}  // namespace yoke
