// Lets the linker drop the primitives that no operator of a reduced build calls. cmake/shrink.cmake says which.
#pragma once

#include "backends/backend.h"
#include "core/reduced_build.h"

namespace minirt::runtime {

/// In a full build it is just `Base`.
template <typename Base>
class Reduced final : public Base {
 public:
  using Base::Base;

#ifdef MINIRT_WITHOUT_QUANTIZATION
  const IntegerBackend& integer() const override { refuse("QuantizeLinear"); }
#endif
#ifdef MINIRT_WITHOUT_BLOCKS
  void block_product(PrepareContext&, const BlockProductProblem&) const override { refuse("MatMulNBits"); }
#endif
#ifdef MINIRT_WITHOUT_POOLS
  void pool(PrepareContext&, const kernels::PoolParams&, const Operand&, const Operand&) const override {
    refuse("MaxPool");
  }
#endif
#ifdef MINIRT_WITHOUT_RESIZE
  void resize(PrepareContext&, const ResizeProblem&) const override { refuse("Resize"); }
#endif
#ifdef MINIRT_WITHOUT_SOFTMAX
  void softmax(PrepareContext&, const kernels::AxisSplit&, bool, const Operand&, const Operand&) const override {
    refuse("Softmax");
  }
  void attention(PrepareContext&, const AttentionProblem&) const override { refuse("Softmax"); }
#endif
#ifdef MINIRT_WITHOUT_NORMS
  void layer_norm(PrepareContext&, const kernels::LayerNormParams&, const Operand&, const Operand&, const Operand&,
                  const Operand&) const override {
    refuse("LayerNormalization");
  }
  void group_norm(PrepareContext&, const kernels::GroupNormParams&, const Operand&, const Operand&, const Operand&,
                  const Operand&) const override {
    refuse("GroupNormalization");
  }
#endif

 private:
  [[noreturn]] static void refuse(const char* op_type) {
    fail(ErrorCode::Unsupported, "it needs the kernels of ", op_type, reduced_build_hint());
  }
};

}  // namespace minirt::runtime
