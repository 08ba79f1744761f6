#include <yoke/runtime/parallel.hpp>

#include "user_kernel.hpp"

namespace yoke::test {
namespace {

struct Insert {
  YOKE_FUNCTION void operator()(int i) const {
    const int key = -(i / 2);
    table.insert(key, 0.5F * key);
  }
  TableHandle<int, float> table;
};

struct IsRight {
  YOKE_FUNCTION int operator()(int i) const {
    float value = 1;
    return table.find(-i, value) && table.contains(-i) && value == -0.5F * i;
  }
  TableHandle<int, float> table;
};

}  // namespace

int insert_and_find_in_kernels(const Stream& stream, TableHandle<int, float> table, int keys) {
  int right = 0;
  parallel_for(stream, 2 * keys, Insert{table});
  parallel_sum(stream, 2 * keys, &right, IsRight{table});
  stream.sync();
  return right;
}

}  // namespace yoke::test
