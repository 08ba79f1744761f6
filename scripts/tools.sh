# Sourced from the repository's root by scripts/lint and .ci/run. Tools that are not system packages live in the user's
# cache folder, where every clone finds them.

tools=${XDG_CACHE_HOME:-$HOME/.cache}/yoke-tools
venv=$tools/venv

# need_wheel NAME VERSION [pip's options]
need_wheel() {
  compgen -G "$venv/lib/python*/site-packages/${1//-/_}-$2.dist-info" >/dev/null && return
  echo "Installing $1 $2 in $venv" >&2
  if [[ ! -x $venv/bin/pip ]]; then
    scripts/install-packages python3-venv
    /usr/bin/python3 -m venv --system-site-packages "$venv"
  fi
  "$venv/bin/pip" install --quiet --disable-pip-version-check "${@:3}" "$1==$2"
}

need_linters() {
  scripts/install-packages git clang-22 clang-format-22 clang-tidy-22
  need_wheel ruff 0.17.8
  need_wheel mypy 2.5.0
}

# Exports CUDACXX, and NCCL_ROOT if it brings its own toolkit.
need_nvcc() {
  CUDACXX=${CUDACXX:-$(PATH=$PATH:/usr/local/cuda/bin command -v nvcc || true)}
  if [[ -z $CUDACXX ]]; then
    export NCCL_ROOT=$tools/cuda
    CUDACXX=$tools/cuda/bin/nvcc
  fi
  export CUDACXX
  [[ -x $CUDACXX ]] && return
  local conda
  if ! conda=$(command -v micromamba || command -v conda); then
    echo "There is no nvcc. Install the CUDA toolkit, or micromamba to have it fetched." >&2
    return 1
  fi
  echo "Installing the CUDA toolkit in $tools/cuda" >&2
  "$conda" create --yes --prefix "$tools/cuda" --override-channels --channel conda-forge cuda-version=12.8 \
    cuda-nvcc-impl cuda-cudart-static cuda-driver-dev cuda-nvml-dev cuda-nvtx-dev libcurand-dev nccl
}

# Exports NVSHMEM_ROOT. Only NVIDIA's wheel has the device library.
need_nvshmem() {
  [[ -z ${NVSHMEM_ROOT:-} ]] || return 0
  need_wheel "nvidia-nvshmem-cu$("$CUDACXX" --version | grep -oP 'release \K\d+')" 3.4.5 --no-deps
  NVSHMEM_ROOT=$(compgen -G "$venv/lib/python*/site-packages/nvidia/nvshmem")
  export NVSHMEM_ROOT
}
