#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/core.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <yoke/assembly/devices.hpp>
#include <yoke/core/error.hpp>
#include <yoke/core/notice.hpp>

#include "bindings.hpp"
#include "interop/cuda.hpp"
#include "interop/whole_arrays.hpp"

namespace yoke::python {
namespace {

using Code = nb::dlpack::dtype_code;
using Kind = ElementType::Kind;
using Exported = nb::ndarray<nb::array_api>;

constexpr std::array<std::pair<Kind, Code>, 4> codes{{{Kind::boolean, Code::Bool},
                                                      {Kind::signed_integer, Code::Int},
                                                      {Kind::unsigned_integer, Code::UInt},
                                                      {Kind::floating, Code::Float}}};

/// DLPack's type and number for it.
std::pair<int, int> dlpack_device(const Device& device) {
  if (device.info().libraries == GpuLibraries::cuda) return {nb::device::cuda::value, cuda_ordinal(device)};
  if (device.info().runs_host_code) return {nb::device::cpu::value, 0};
  throw Unavailable(fmt::format("the memory of {} cannot be shared by DLPack; use np.asarray", device.label()));
}

/// The device and memory that an exported array keeps alive.
struct Loan {
  Device device;
  std::shared_ptr<void> memory;
};

/// The borrower may have kernels under way in any stream, and they must end before yoke uses or frees the memory.
void end_loan(void* pointer) noexcept {
  const nb::gil_scoped_release released;
  const std::unique_ptr<Loan> loan(static_cast<Loan*>(pointer));
  try {
    await_other_libraries(loan->device);
  } catch (const std::exception& error) {
    notice(error.what());
  }
}

Exported lend(const Cells& cells, std::size_t dimensions, Loan loan) {
  const auto [type, number] = dlpack_device(loan.device);
  const Code code = std::ranges::find(codes, cells.type.kind, &std::pair<Kind, Code>::first)->second;
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * cells.type.size), 1};
  const std::vector<std::size_t> shape(cells.size.at + 3 - dimensions, cells.size.at + 3);
  const nb::capsule owner(new Loan(std::move(loan)), end_loan);
  return {cells.data, dimensions, shape.data(), owner, cells.strides.at + 3 - dimensions, dtype, type, number};
}

Exported lend_part(ArrayField& array, int local) {
  const LocalView<void> view = without_gil([&] {
    LocalView<void> part = array.field().view(local, true);
    part.stream.sync();  // new memory may still be being cleared
    return part;
  });
  return lend(Cells::of(view, array.type()), array.shape().size(), {view.stream.device(), view.state});
}

Exported lend_copy(ArrayField& array) {
  const auto memory = std::make_shared<Buffer>(without_gil([&] { return gather(array); }));
  return lend(Cells::packed(memory->data(), index_of(array.shape(), 1), array.type()), array.shape().size(),
              {array.team().local_devices().front(), memory});
}

/// The first index, and the one past the last, of each local device's cells.
std::vector<std::pair<Sizes, Sizes>> local_boxes(ArrayField& array) {
  const auto sizes = [&](const Index<3>& index) { return Sizes(index.at + 3 - array.shape().size(), index.at + 3); };
  std::vector<std::pair<Sizes, Sizes>> boxes;
  for (int local = 0; local < std::ssize(array.team().local_devices()); ++local) {
    const Box<3>& box = array.grid().decomposition().parts[array.team().first_local() + local];
    boxes.emplace_back(sizes(box.begin), sizes(box.end));
  }
  return boxes;
}

/// Another library's array, which this keeps alive.
class Tensor {
 public:
  explicit Tensor(nb::ndarray<nb::ro> tensor) : tensor_(std::move(tensor)) {}

  [[nodiscard]] Sizes shape() const { return {tensor_.shape_ptr(), tensor_.shape_ptr() + tensor_.ndim()}; }

  [[nodiscard]] ElementType type() const {
    const auto* const known =
        std::ranges::find(codes, static_cast<Code>(tensor_.dtype().code), &std::pair<Kind, Code>::second);
    if (known == codes.end() || tensor_.dtype().lanes != 1)
      throw InputError("an array holds bools, integers, float32 or float64, not complex numbers or shorter floats");
    return element_type_named(to_string(ElementType{known->first, tensor_.itemsize()}));
  }

  void copy_to(ArrayField& array) const {
    if (array.shape() != shape() || array.type() != type())
      throw InputError("an array can be copied only to one of the same shape and type");
    // Opens the back end, so that it identifies the pointer.
    if (tensor_.device_type() != nb::device::cpu::value) devices("cuda");
    Cells cells = Cells::packed(const_cast<void*>(tensor_.data()), index_of(shape(), 1), type());
    for (std::size_t axis = 0; axis < tensor_.ndim(); ++axis) {
      if (tensor_.shape(axis) > 1) cells.strides[3 - tensor_.ndim() + axis] = tensor_.stride(axis);
    }
    scatter(array, cells);
  }

 private:
  nb::ndarray<nb::ro> tensor_;
};

}  // namespace

void bind_dlpack(nb::module_& module) {
  using namespace nb::literals;
  module.def("dlpack_device", dlpack_device, "device"_a);
  module.def("lend_part", lend_part, nb::sig("def lend_part(field: Field, local: int, /) -> typing.Any"));
  module.def("lend_copy", lend_copy, nb::sig("def lend_copy(field: Field, /) -> typing.Any"));
  module.def("local_boxes", local_boxes, "field"_a, WithoutGil());
  nb::class_<Tensor>(module, "Tensor")
      .def(nb::init<nb::ndarray<nb::ro>>(), nb::sig("def __init__(self, capsule: object, /) -> None"))
      .def_prop_ro("shape", &Tensor::shape)
      .def_prop_ro("dtype", [](const Tensor& tensor) { return to_string(tensor.type()); })
      .def("copy_to", &Tensor::copy_to, "field"_a, WithoutGil());
}

}  // namespace yoke::python
