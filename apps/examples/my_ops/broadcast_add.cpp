// cus_ops::test_custom(a, b) = a + b, with NumPy's broadcasting. It shows a shape rule.
#include <algorithm>
#include <cstdint>

#include "operators.h"

namespace my_ops {
namespace {

/// `axis` counts from the end, starting at -1. Axes that the tensor lacks have length 1.
std::int64_t padded_dim(const mp::Input& tensor, int axis) { return -axis <= tensor.rank() ? tensor.dim(axis) : 1; }

/// The element of `source` that broadcasting brings to element `index` of `result`.
std::int64_t source_index(const mp::Input& source, const mp::Input& result, std::int64_t index) {
  std::int64_t offset = 0;
  std::int64_t stride = 1;
  for (int axis = -1; axis >= -source.rank(); --axis) {
    if (source.dim(axis) != 1) offset += index % result.dim(axis) * stride;
    stride *= source.dim(axis);
    index /= result.dim(axis);
  }
  return offset;
}

struct BroadcastAdd {
  static void infer_shapes(const mp::ShapeContext& node) {
    mp::Shape shape;
    for (int axis = -std::max(node.input(0).rank(), node.input(1).rank()); axis < 0; ++axis) {
      const std::int64_t a = padded_dim(node.input(0), axis);
      const std::int64_t b = padded_dim(node.input(1), axis);
      if (a != b && a != 1 && b != 1) {
        node.fail("sizes " + std::to_string(a) + " and " + std::to_string(b) + " do not broadcast");
      }
      shape.push_back(a == 1 ? b : a);
    }
    node.set_output_shape(0, shape);
  }

  static void run(const mp::RunContext& node) {
    const mp::Input a = node.input(0);
    const mp::Input b = node.input(1);
    const mp::Output sum = node.output(0);
    const float* a_values = a.data<float>();
    const float* b_values = b.data<float>();
    float* sum_values = sum.data<float>();
    node.parallel_for(sum.size(), 20.0 * sum.rank(), [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t i = begin; i < end; ++i) {
        sum_values[i] = a_values[source_index(a, sum, i)] + b_values[source_index(b, sum, i)];
      }
    });
  }
};

}  // namespace

mp::Definition define_broadcast_add() {
  return mp::define<BroadcastAdd>("cus_ops", "test_custom").inputs(2).outputs(1);
}

}  // namespace my_ops
