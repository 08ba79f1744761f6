yoke_kernel_sources(gathers/coarse_solver.cpp gathers/region_means.cpp stages/stages_2d.cpp stages/stages_3d.cpp)
yoke_add_library(solve
  SOURCES iteration.cpp materials.cpp multigrid.cpp outcome.cpp poisson.cpp system.cpp trial.cpp
          gathers/coarse_solver.cpp gathers/region_means.cpp
          plan/algebraic.cpp plan/eigenvectors.cpp plan/lanczos.cpp plan/levels.cpp plan/network.cpp plan/problem.cpp
          plan/regions.cpp plan/separable.cpp plan/sparse.cpp
          stages/stages_2d.cpp stages/stages_3d.cpp
  PUBLIC yoke::stencil)
target_compile_definitions(yoke_solve PRIVATE YOKE_STAGES_ARE_NEVER_ALONE)
