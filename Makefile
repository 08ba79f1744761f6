# A thin front to CMake. docs/building.md describes the presets and options.

PRESET ?= release
OPTIONS ?=
JOBS ?= $(shell nproc)
FILES ?=
ARGS ?=
PREFIX ?= /usr/local
# The system's, for which `configure` installs NumPy.
PYTHON ?= $(firstword $(wildcard /usr/bin/python3) python3)

.PHONY: all run python test test-sycl report install package wheel installable docs lint format configure configure-python clean
.NOTPARALLEL:

all: configure
	cmake --build --preset $(PRESET) --parallel $(JOBS)

# Kernels for a GPU take half of the build's time, so a first build where there is none leaves them out.
run: export YOKE_FOR_THIS_MACHINE = 1
run: override PRESET = release
run: configure
	cmake --build --preset $(PRESET) --parallel $(JOBS) --target yoke_command
	cd build && $(PYTHON) ../scripts/obstacles.py
	cd build && bin/yoke solve start.npy --conductivity k.npy --fixed pipes.npy --zero-flux y -o heat.npy --image heat.png
	@echo "Heat around obstacles is drawn in build/heat.png"

# The Python package, to be imported from build/python.
python: configure-python
	cmake --build build --parallel $(JOBS) --target yoke_python

test: $(if $(YOKE_SKIP_PACKAGES),,$(if $(filter release ci,$(PRESET)),configure-python)) all
	ctest --preset $(PRESET) --parallel $(JOBS)

test-sycl:
	bash -ec 'source scripts/tools.sh; need_dpcpp; $(MAKE) test PRESET=sycl'

# Every check on this machine's GPUs, written to report.md in the first build folder that has a back end for them.
report: PRESET = $(or $(patsubst build-%/CMakeCache.txt,%,$(filter build-%,$(gpu_build))),release)
report: gpu_build = $(firstword $(shell grep -Els '^YOKE_WITH_(CUDA|HIP|SYCL):BOOL=(ON|TRUE)' $(addsuffix /CMakeCache.txt,build build-hip build-sycl)))
report: configure
	cmake --build --preset $(PRESET) --parallel $(JOBS) --target yoke_command yoke_bench_command \
	  test_collective test_comm test_solve test_stencil test_table
	scripts/report.py --build $(if $(filter hip% sycl,$(PRESET)),build-$(PRESET),build) $(ARGS)

install: installable
	cmake --install build --prefix $(PREFIX)

# For other machines, and so in a folder of its own, where it is built for all their GPUs.
package:
	@scripts/install-packages
	CUDAARCHS=$${CUDAARCHS:-$$(cat cmake/package-architectures.txt)} cmake --preset package $(OPTIONS)
	cmake --build --preset package --parallel $(JOBS)
	cpack --config build-package/CPackConfig.cmake -B $(CURDIR)/build/packages

# For other machines, in build/packages.
wheel:
	scripts/wheel

installable: override PRESET = release
installable: configure
	cmake --build --preset $(PRESET) --parallel $(JOBS) --target yoke_libraries yoke_completion yoke_bench_command

# The manual as a site. ARGS=serve shows it while you edit.
docs:
	bash -ec 'source scripts/tools.sh; need_mkdocs; PATH=$$venv/bin:$$PATH NO_MKDOCS_2_WARNING=1 mkdocs $(or $(ARGS),build)'

lint: configure-python
	scripts/lint --jobs $(JOBS) $(FILES)

format:
	scripts/lint --fix-format $(FILES)

configure:
	@scripts/install-packages
	cmake --preset $(PRESET) $(OPTIONS)

configure-python: configure
	bash -ec 'source scripts/tools.sh; configure_python'

clean:
	rm -rf build build-arm build-asan build-fuzz build-hip build-hip-nvidia build-package build-sycl build-tsan build-volta
