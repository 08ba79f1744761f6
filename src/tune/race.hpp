#pragma once

#include <yoke/tune/tuner.hpp>

namespace yoke::detail {

/// Runs the search, and fills in the choice, the candidates and the time that it took. Every decision rests on gathered
/// values alone, so all ranks take the same ones. Throws Unavailable if the default candidate fails.
Tuning race(ProcessGroup& group, const Search& search, double budget_seconds);

}  // namespace yoke::detail
