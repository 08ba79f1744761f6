# Sourced from the repository's root by scripts/lint and .ci/run. Tools that are not system packages live in the user's
# cache folder, where every clone finds them.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/yoke-tools
venv=$tools/venv
python_env=$tools/python

# need_wheel NAME VERSION [pip's options]
need_wheel() {
  compgen -G "$venv/lib/python*/site-packages/${1//-/_}-$2.dist-info" >/dev/null || install_wheel "$@"
}

install_wheel() {
  echo "Installing $1 $2 in $tools" >&2
  if [[ ! -x $venv/bin/pip ]]; then
    scripts/install-packages python3-venv
    /usr/bin/python3 -m venv --system-site-packages "$venv"
  fi
  "$venv/bin/pip" install --quiet --disable-pip-version-check "${@:3}" "$1==$2"
}

need_ruff() { need_wheel ruff 0.17.8; }

need_linters() {
  scripts/install-packages git clang-22 clang-format-22 clang-tidy-22
  need_ruff
  need_wheel mypy 2.5.0
}

# ruff lays out the signatures of the Python reference.
need_mkdocs() {
  need_ruff && need_wheel mkdocs 1.6.1 && need_wheel mkdocs-material 9.8.3 &&
    need_wheel griffelib 2.5.0 && need_wheel mkdocstrings 1.0.8 && need_wheel mkdocstrings-python 2.0.12
}

# The Python package's environment. It is apart from the system's packages, whose NumPy is too old.
need_python() {
  cmp --quiet python/requirements.txt "$python_env/requirements.txt" && return
  echo "Installing python/requirements.txt in $python_env" >&2
  scripts/install-packages && /usr/bin/python3 -m venv "$python_env" &&
    "$python_env/bin/pip" install --quiet --disable-pip-version-check --requirement python/requirements.txt &&
    cp python/requirements.txt "$python_env"
}

# Adds the Python package to the configured build in `build`.
configure_python() {
  need_python || return
  grep --quiet '^YOKE_BUILD_PYTHON:BOOL=ON' build/CMakeCache.txt ||
    cmake -S . -B build -DYOKE_BUILD_PYTHON=ON -DPython_EXECUTABLE="$python_env/bin/python"
}

# install_from_conda_forge FOLDER DESCRIPTION PACKAGE...
install_from_conda_forge() {
  local conda
  if ! conda=$(command -v micromamba || command -v conda); then
    echo "Install micromamba or conda, to have $2 fetched." >&2
    return 1
  fi
  echo "Installing $2 in $1" >&2
  "$conda" create --yes --prefix "$1" --override-channels --channel conda-forge "${@:3}"
}

# Sets static_hdf5. A wheel that held the system's HDF5 would also hold libcurl and the thirty libraries below it.
need_static_hdf5() {
  static_hdf5=$tools/hdf5
  [[ -e $static_hdf5/lib/libhdf5.a ]] ||
    install_from_conda_forge "$static_hdf5" "HDF5's static library" --no-deps hdf5{,-static}=1.12.2='nompi*_101'
}

# Exports YOKE_ARM_SYSROOT.
need_arm() {
  scripts/install-packages g++-aarch64-linux-gnu qemu-user
  export YOKE_ARM_SYSROOT=$tools/arm
  [[ -d $YOKE_ARM_SYSROOT ]] || scripts/arm-sysroot "$YOKE_ARM_SYSROOT"
}

# Exports what has CMake take a ROCm that is put together from distributions' packages. It compiles and links, no more.
need_rocm() {
  scripts/install-packages clang-22 clang-tools-22 libclang-rt-22-dev lld-22 llvm-22
  export ROCM_PATH=$tools/rocm HIPCXX=/usr/bin/clang++-22
  export HIP_DEVICE_LIB_PATH=$ROCM_PATH/lib/amdgcn/bitcode
  # The runtime finds its newer C++ library beside itself, where programs must not find libcurl.
  export LDFLAGS=-Wl,--allow-shlib-undefined,--as-needed
  export HIPFLAGS="-Wl,--allow-shlib-undefined -Qunused-arguments -D__AMDGCN_WAVEFRONT_SIZE=64" # these headers expect the compiler to say
  [[ -e $ROCM_PATH/lib/libamdhip64.so ]] ||
    install_from_conda_forge "$ROCM_PATH" "HIP's runtime" hip-runtime-amd=6.3.3 rocm-device-libs=6.4.3 || return
  [[ -d $ROCM_PATH/include/hip ]] || scripts/hip-headers "$ROCM_PATH"
}

# Exports SYCLCXX.
need_dpcpp() {
  [[ -z ${SYCLCXX:-} ]] || return 0
  export SYCLCXX=$tools/sycl/bin/icpx
  [[ -x $SYCLCXX ]] ||
    install_from_conda_forge "$tools/sycl" "DPC++ and its CPU runtime" dpcpp_linux-64=2025.3.2 intel-opencl-rt=2025.3.2
  # conda-forge's TBB needs GCC 14's C++ library, and programs load the system's. Intel's build takes an older one.
  [[ -e $tools/tbb/lib/libtbb.so.12 ]] || install_wheel tbb 2022.3.0 --no-deps --ignore-installed --prefix "$tools/tbb"
  ln -sf "$tools/tbb/lib/libtbb.so.12" "$tools/sycl/lib/intel-ocl-cpu"
}

# Exports CUDACXX and NCCL_ROOT for a CUDA 12 toolkit of its own, the last that compiles for Volta.
need_cuda_12() {
  export NCCL_ROOT=$tools/cuda CUDACXX=$tools/cuda/bin/nvcc
  [[ -x $CUDACXX ]] && return
  install_from_conda_forge "$tools/cuda" "the CUDA 12 toolkit" cuda-version=12.8 \
    cuda-nvcc-impl cuda-cudart-static cuda-driver-dev cuda-nvml-dev cuda-nvrtc-dev cuda-nvtx-dev libcurand-dev nccl
}

# Exports CUDACXX.
need_nvcc() {
  export CUDACXX=${CUDACXX:-$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc || true)}
  [[ -n $CUDACXX ]] || need_cuda_12
}

# Exports NVSHMEM_ROOT, to suit CUDACXX. Only NVIDIA's wheel has the device library.
need_nvshmem() {
  [[ -z ${NVSHMEM_ROOT:-} ]] || return 0
  local wheel
  wheel=nvidia-nvshmem-cu$("$CUDACXX" --version | grep -oP 'release \K\d+')
  export NVSHMEM_ROOT=$tools/$wheel/nvidia/nvshmem
  [[ -d $NVSHMEM_ROOT ]] || install_wheel "$wheel" 3.4.5 --no-deps --target "$tools/$wheel"
}
