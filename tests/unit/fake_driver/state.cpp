#include "backends/gpu/box_copy.hpp"
#include "unit/fake_driver/fake.hpp"

namespace fake {
namespace {

/// Runs the real kernel's body, one thread after another.
template <std::size_t Capacity>
Work prepare_box_copy(unsigned blocks, void** arguments, std::vector<const void*>& pointers) {
  const auto list = *static_cast<const yoke::gpu::BoxList<Capacity>*>(arguments[0]);
  for (const yoke::gpu::WordBox& box : list.boxes) {
    if (box.words > 0) pointers.insert(pointers.end(), {box.to, box.from});
  }
  return [list, blocks] {
    for (unsigned block = 0; block < blocks; ++block) {
      for (unsigned thread = 0; thread < yoke::gpu::box_copy_threads; ++thread) copy_share(list, block, thread);
    }
  };
}

}  // namespace

State& state() {
  static State instance;
  return instance;
}

std::recursive_mutex& mutex() {
  static std::recursive_mutex instance;
  return instance;
}

std::vector<int>& context_stack() {
  thread_local std::vector<int> stack;
  return stack;
}

Status& last_error() {
  thread_local Status error = GPU(Success);
  return error;
}

void reset(const Setup& setup) {
  state() = {.setup = setup};
  last_error() = GPU(Success);
  set_current(-1);
}

void set_current(int device) { context_stack().assign(device < 0 ? 0 : 1, device); }

int current() { return !context_stack().empty() ? context_stack().back() : is_hip ? 0 : -1; }

int count() { return static_cast<int>(state().setup.visible.size()); }
bool is_device(int ordinal) { return ordinal >= 0 && ordinal < count(); }

std::string complaints() {
  std::string text;
  for (const auto& [handle, kind] : state().objects) text += "leaked: " + kind + "; ";
  for (const auto& [device, count] : state().retains) text += count == 0 ? "" : "leaked: context; ";
  if (!state().allocations.empty()) text += "leaked: memory; ";
  if (last_error() != GPU(Success)) text += "left an error behind; ";
  for (const std::string& misuse : state().misuses) text += misuse + "; ";
  return text;
}

yoke::gpu::Kernels box_kernels() {
  static Kernel few{prepare_box_copy<yoke::gpu::few_boxes>};
  static Kernel many{prepare_box_copy<yoke::gpu::many_boxes>};
  return {&few, &many};
}

Status begin_call(const char* name, Needs needs) {
  if (++state().calls == state().failing_call) {
    state().failed = name;
    return GPU(ErrorUnknown);
  }
  if (needs == Needs::nothing) return GPU(Success);
  if (current() < 0) {
    state().misuses.push_back(std::string(name) + " with no current device would make a context on device 0");
    return GPU(ErrorInvalidDevice);
  }
  return state().faulted.contains(current()) ? GPU(ErrorIllegalAddress) : GPU(Success);
}

bool is_alive(const void* handle) {
  const bool alive = state().objects.contains(handle);
  if (!alive) state().misuses.emplace_back("used a handle that is not alive");
  return alive;
}

}  // namespace fake
