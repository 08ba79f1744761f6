#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <new>
#include <string>
#include <system_error>

#include <yoke/assembly/failure.hpp>
#include <yoke/core/deadline.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/printable.hpp>
#include <yoke/core/version.hpp>

#include "arguments.hpp"
#include "interrupt.hpp"
#include "program.hpp"

namespace yoke::cli {
namespace {

constexpr int run_failed = 1;
constexpr int bad_input = 2;

int fail(int status, const std::string& message) {
  std::fflush(stdout);
  if (should_report(message)) std::fprintf(stderr, "yoke: %s\n", printable(message).c_str());
  return status;
}

}  // namespace

int run_program(int argc, const char* const* argv, const std::function<void(CLI::App&)>& add_commands) {
  try {
    // yoke opens HDF5 files without locks, but only this reaches those that a virtual dataset or a link opens.
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 0);
    watch_for_interrupts();
    timeout();  // reports a bad YOKE_TIMEOUT before any work
    CLI::App app("Use all the GPUs of a machine or cluster as one.", "yoke");
    app.set_version_flag("--version", "yoke " + std::string(version()), "Print the version and exit");
    app.footer(
        "Example:\n  yoke jacobi -nx 4096 -ny 4096 --image jacobi.png\n\n"
        "'yoke COMMAND --help' describes a command.");
    app.require_subcommand(0, 1);
    add_commands(app);
    parse_and_run(app, argc, argv);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
    }
    return 0;
  } catch (const Interrupted& stop) {
    return fail(Interrupted::exit_status(), stop.what());
  } catch (const InputError& error) {
    return fail(bad_input, error.what());
  } catch (const OutOfMemory& error) {
    return fail(bad_input, error.what());
  } catch (const std::bad_alloc&) {
    return fail(bad_input, "not enough memory on the host; use a smaller problem");
  } catch (const std::exception& error) {
    return fail(std::ferror(stdout) != 0 ? bad_input : run_failed, error.what());
  }
}

}  // namespace yoke::cli
