#pragma once

// The whole API, but for <yoke/mpi.hpp>, which needs MPI's header. docs/compatibility.md says what is promised of it.

#include <yoke/assembly/failure.hpp>
#include <yoke/assembly/launch.hpp>
#include <yoke/assembly/simulation.hpp>
#include <yoke/collective.hpp>
#include <yoke/comm/link_probe.hpp>
#include <yoke/core/notice.hpp>
#include <yoke/core/printable.hpp>
#include <yoke/core/size.hpp>
#include <yoke/core/version.hpp>
#include <yoke/diagnose/bandwidth.hpp>
#include <yoke/io/array_file.hpp>
#include <yoke/io/outputs.hpp>
#include <yoke/io/picture.hpp>
#include <yoke/io/same_files.hpp>
#include <yoke/montecarlo.hpp>
#include <yoke/plan/planner.hpp>
#include <yoke/runtime.hpp>
#include <yoke/runtime/discover.hpp>
#include <yoke/solve.hpp>
#include <yoke/stencil.hpp>
#include <yoke/table.hpp>
#include <yoke/topology/render.hpp>
#include <yoke/tune/cache.hpp>
#include <yoke/tune/tuner.hpp>
