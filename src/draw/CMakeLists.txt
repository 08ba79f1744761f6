# All figures in SVG. Those of a machine and of a plan are declared beside their types.
yoke_add_library(draw SOURCES chart.cpp machine.cpp plan.cpp svg_canvas.cpp PUBLIC yoke::planner)
yoke_optimise_little(yoke_draw)
