#pragma once

// Stages that nvcc has compiled, for the tests of what is made from their PTX. Each takes `u` to `next(u)`.

#include <yoke/stencil/action.hpp>
#include <yoke/stencil/field.hpp>

namespace yoke::test {

enum class Lifted {
  multiply_and_add,  ///< u(0, -1) * u(0, 1) + u(1, 0), in a Window of radius 2
  library_calls,     ///< with sin, pow, a division of integers and a loop that the data ends
  subcycles,         ///< a loop that zeros would never end, and a static table
  countdown,
  counted_loop,
  many_instructions,
  long_name,  ///< u(1, 0)
  device_variable,
};

Action lifted_stage(Lifted which, const Box<2>& box, const Field<double>& u);

}  // namespace yoke::test
