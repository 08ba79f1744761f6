#pragma once

// What the benchmarks of stencils share.

#include <yoke/runtime/memory.hpp>
#include <yoke/stencil/step.hpp>

#include "bench.hpp"
#include "plain.hpp"

namespace yoke::bench {

/// Values from 0 to 1, made on the devices. For float, double and std::uint8_t.
template <class T>
void randomise(Field<T>& field, const Team& team);

template <class T>
Buffer random_buffer(const Stream& stream, std::int64_t count);

const PlainKernels& plain_kernels(const Context& context);

/// Seconds for each of `repeats` calls of `issue`, with the stream's device current.
Measured time_plain(const Stream& stream, int repeats, const std::function<void()>& issue);

/// The bytes a second, read plus written, of a large copy: the ceiling of any kernel with one sweep in a pass.
double copy_ceiling(const Context& context);

/// GCell/s of so many steps, with a stopping test on every one if `change` is given. `reset` comes before each sample.
Measured cell_rate(Step& step, std::int64_t cells, std::int64_t steps, const Reduction<double>* change = nullptr,
                   const std::function<void()>& reset = {});

}  // namespace yoke::bench
