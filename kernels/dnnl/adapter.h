// What minirt asks of oneDNN. The adapter is a module of its own, since oneDNN is large and brings OpenMP.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "params/product.h"
#include "params/window.h"

namespace minirt::kernels::onednn {

using Extents = std::vector<std::int64_t>;

/// A step of an epilogue: adding the residual, or else a function.
struct PostOp {
  bool adds_residual = false;
  Unary function;
};

/// A convolution or a matrix product of dense float32 arrays.
struct Product {
  /// Images are channels-last, but their extents are in ONNX's order. Matrices have equally many batch axes.
  Extents x;
  Extents y;
  /// [groups][outputs][inputs][taps...] for a convolution. A batch axis of a matrix may be 1.
  Extents weight;
  /// Empty for a matrix product.
  std::vector<WindowAxis> window;
  /// A factor of the weights.
  float alpha = 1;
  bool has_bias = false;
  std::vector<PostOp> post_ops;
  int threads = 1;
};

/// A product that is ready to run. It serves one thread at a time.
class Primitive {
 public:
  struct Traits {
    /// oneDNN's name for its kernel: "jit_1x1:avx2".
    std::string name;
    /// How many of the post-ops it applies. The rest are the caller's.
    std::size_t fused_post_ops = 0;
    /// Equal for two primitives, even of different processes, only if they lay their weights out alike.
    std::size_t weight_format = 0;
    std::int64_t packed_floats = 0;
    std::int64_t scratch_bytes = 0;
  };

  virtual ~Primitive() = default;

  virtual const Traits& traits() const = 0;
  virtual void pack(const float* weight, float* packed) = 0;
  /// `data.weight` is packed.
  virtual void run(const ProductData& data, void* scratch) = 0;
};

/// The module's one export. Failures are exceptions.
struct Adapter {
  /// Of the minirt that it was built with. The rest is valid for no other.
  const char* version;
  std::unique_ptr<Primitive> (*create)(const Product& product);
};

inline constexpr const char* kAdapterSymbol = "minirt_dnnl_adapter";

}  // namespace minirt::kernels::onednn
