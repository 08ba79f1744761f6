#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace yoke::detail {

/// A library that is loaded at run time, so that programs start without it. It stays loaded: other code in the process
/// may use it, and it may have threads of its own.
class SharedLibrary {
 public:
  /// Loads the first of `files` that it can. Put a bare name first, so that a program which already has the library
  /// does not load a second copy. Throws Unavailable, with the `remedy` if there is one.
  SharedLibrary(std::string title, const std::vector<std::string>& files, const std::string& remedy = "");

  /// The program, and all that it links.
  static SharedLibrary program();
  /// None unless the process already has it.
  static std::optional<SharedLibrary> if_loaded(const char* file);

  /// Null if the library lacks it.
  template <class Symbol>
  [[nodiscard]] Symbol* find(const char* name) const {
    return reinterpret_cast<Symbol*>(address_of(name));
  }
  /// Throws Unavailable if the library lacks it.
  template <class Symbol>
  [[nodiscard]] Symbol* get(const char* name) const {
    if (Symbol* symbol = find<Symbol>(name)) return symbol;
    refuse(name);
  }
  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = get<Function>(name);
  }

  /// The file that defines it; empty if none does.
  [[nodiscard]] std::filesystem::path file_of(const char* name) const;

 private:
  explicit SharedLibrary(void* handle) : handle_(handle) {}

  [[nodiscard]] void* address_of(const char* name) const;
  [[noreturn]] void refuse(const char* name) const;

  std::string title_;
  void* handle_ = nullptr;
};

}  // namespace yoke::detail

/// Looks up a declared function in a library. It is a macro because it needs both the function's name and its type.
#define YOKE_FUNCTION_IN(library, function) (library).get<decltype(function)>(#function)
