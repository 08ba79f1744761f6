// Open MPI leaks from plug-ins that it unloads before LeakSanitizer looks, so no suppression can name them. A process
// that has started MPI is therefore not checked for leaks; every other check still applies to it.

#include <dlfcn.h>

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the sanitizer's hook
extern "C" int __lsan_is_turned_off() {
  int started = 0;
  if (void* ask = dlsym(RTLD_DEFAULT, "MPI_Initialized")) reinterpret_cast<int (*)(int*)>(ask)(&started);
  return started;
}
