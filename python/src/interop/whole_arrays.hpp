#pragma once

// Moves a whole array between one piece of memory and the devices that share it. Both calls are collective.

#include <yoke/runtime/memory.hpp>

#include "cells.hpp"
#include "fields.hpp"

namespace yoke::python {

/// `cells` have the array's shape and type, and lie on the host or on any GPU. Each rank takes its part from its own
/// `cells`.
void scatter(ArrayField& array, const Cells& cells);

/// The cells in C order, on this process's first device. Those of other ranks come by way of the host.
Buffer gather(ArrayField& array);

}  // namespace yoke::python
