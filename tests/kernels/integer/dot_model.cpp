// Instantiates the kernel for VNNI and for NEON's dot product with a software model of each instruction, so that
// their packing and their zero points are tested on CPUs that have neither.
#define MINIRT_ISA dot_model

#include "integer_support.h"
#include "simd/integer/tiles.h"

namespace minirt::kernels::dot_model {
namespace {

/// vpdpbusd with `Row` = uint8, and sdot with int8.
template <typename Row>
struct ModelledInstruction {
  static constexpr bool kSignedRows = Row(-1) < 0;

  static Bits add(Bits sums, integer::Bytes x, integer::Bytes weights) {
    for (int i = 0; i < integer::kVectorBytes; ++i)
      sums[i / 4] += static_cast<Row>(x[i]) * static_cast<std::int8_t>(weights[i]);
    return sums;
  }
};

}  // namespace
}  // namespace minirt::kernels::dot_model

namespace minirt::test {

std::vector<kernels::IntegerKernels> modelled_dot_kernels() {
  using kernels::dot_model::ModelledInstruction;
  using kernels::dot_model::integer::Dots;
  std::vector<kernels::IntegerKernels> tables(2, kernels::supported_integer_kernels().back());
  tables[0].name = "model of vpdpbusd";
  tables[0].multiplier = &Dots<ModelledInstruction<std::uint8_t>>::kMultiplier;
  tables[1].name = "model of sdot";
  tables[1].multiplier = &Dots<ModelledInstruction<std::int8_t>>::kMultiplier;
  return tables;
}

}  // namespace minirt::test
