#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include <yoke/core/error.hpp>
#include <yoke/solve/poisson.hpp>

#include "bindings.hpp"

namespace yoke::python {
namespace {

/// Rewrites the C++ spelling of an option in an error message to Python's.
std::string in_pythons_words(std::string message) {
  using Spellings = std::pair<std::string_view, std::string_view>;
  for (const auto& [cpp, python] : {Spellings{"with .overwrite = true", "with overwrite=True"},
                                    Spellings{"set .kept_frames to", "set kept_frames to"}}) {
    if (const std::size_t at = message.rfind(cpp); at != std::string::npos) message.replace(at, cpp.size(), python);
  }
  return message;
}

/// A message may quote a file's name, which need not be UTF-8.
void raise_as(const char* type, const Error& error) {
  const nb::object message = nb::steal(PyUnicode_DecodeFSDefault(in_pythons_words(error.what()).c_str()));
  PyErr_SetObject(nb::module_::import_("yoke.errors").attr(type).ptr(), message.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const NoSolution& error) {
    raise_as("NoSolution", error);
  } catch (const NotConverged& error) {
    raise_as("NotConverged", error);
  } catch (const Unavailable& error) {
    raise_as("Unavailable", error);
  } catch (const InputError& error) {
    raise_as("InputError", error);
  } catch (const DeviceError& error) {
    raise_as("DeviceError", error);
  } catch (const Timeout& error) {
    raise_as("Timeout", error);
  } catch (const OutOfMemory& error) {
    raise_as("OutOfMemory", error);
  } catch (const Error& error) {
    raise_as("Error", error);
  }
}

}  // namespace

void bind_errors() { nb::register_exception_translator(translate); }

}  // namespace yoke::python
