#include <nanobind/stl/string.h>

#include "watch.hpp"

namespace yoke::python {

bool Watch::should_stop(std::int64_t done, const std::function<std::string()>& remark) {
  // Taking the GIL can mean waiting 5 ms for another thread.
  constexpr Seconds interval{0.1};
  if (raised_ || (since_poll_ && since_poll_->elapsed() < interval)) return raised_ != nullptr;
  since_poll_.emplace();
  const nb::gil_scoped_acquire gil;
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    progress_(done, remark ? remark() : std::string());
  } catch (const nb::python_error&) {
    raised_ = std::current_exception();
  }
  return raised_ != nullptr;
}

void Watch::raise_if(bool stopped) const {
  if (raised_) std::rethrow_exception(raised_);
  if (!stopped) return;
  const nb::gil_scoped_acquire gil;
  PyErr_SetString(PyExc_KeyboardInterrupt, "another rank was interrupted");
  throw nb::python_error();
}

}  // namespace yoke::python
