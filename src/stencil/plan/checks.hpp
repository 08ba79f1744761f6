#pragma once

#include "stencil/plan/step_graph.hpp"

namespace yoke::detail {

/// The cells of its field that an operand may access when the stage runs on `cells`. They may lie beyond the field's
/// sides.
Box<3> cells_reached(const StepGraph& graph, const StageNode& stage, int position, Box<3> cells);

/// Throws InputError if a stage could touch a cell that does not exist, or read a value that it also writes.
void check_graph(const StepGraph& graph);

}  // namespace yoke::detail
