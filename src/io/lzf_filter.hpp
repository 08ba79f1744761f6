#pragma once

namespace yoke::detail::hdf5 {

/// The filter number of LZF compression, which is built into h5py but not into HDF5.
inline constexpr int lzf_filter = 32000;

/// Lets HDF5 read it. False in a build without liblzf.
bool register_lzf();

}  // namespace yoke::detail::hdf5
