#pragma once

#include <functional>
#include <string_view>

namespace yoke {

using NoticeHandler = std::function<void(std::string_view)>;

/// Reports something that is no error but that the user should know, such as a fallback. Thread-safe.
void notice(std::string_view message);

/// Redirects notices, which go to standard error by default, and returns the previous handler.
NoticeHandler set_notice_handler(NoticeHandler handler);

}  // namespace yoke
