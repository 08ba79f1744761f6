#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace yoke {

/// The root of everything yoke throws. A message is one line that names the device, rank, file or argument, the cause
/// and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An argument or a file is wrong.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A back end, model or feature that was asked for by name cannot run in this build or on this machine.
class Unavailable : public InputError {
 public:
  using InputError::InputError;
};

/// A driver or a communication library reported a failure, or a link moved wrong data.
class DeviceError : public Error {
 public:
  using Error::Error;
};

/// A device or rank made no progress before its deadline.
class Timeout : public Error {
 public:
  using Error::Error;
};

class OutOfMemory : public Error {
 public:
  /// `where` names the device or the host.
  OutOfMemory(const std::string& where, std::size_t needed_bytes, std::size_t free_bytes);

  [[nodiscard]] std::size_t needed_bytes() const noexcept { return needed_bytes_; }
  [[nodiscard]] std::size_t free_bytes() const noexcept { return free_bytes_; }

 private:
  std::size_t needed_bytes_;
  std::size_t free_bytes_;
};

}  // namespace yoke
