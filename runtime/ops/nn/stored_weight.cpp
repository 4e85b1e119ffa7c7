#include "ops/nn/stored_weight.h"

#include <bit>
#include <functional>

#include "ir/dtype.h"

namespace minirt::runtime {
namespace {

constexpr std::string_view kScalesAttribute = "weight_scales";
constexpr std::string_view kZeroPointsAttribute = "weight_zero_points";
constexpr std::string_view kRealTypeAttribute = "weight_real_type";

std::uint64_t hash_of_elements(const Tensor& tensor) {
  return std::hash<std::string_view>()({reinterpret_cast<const char*>(tensor.bytes()), tensor.size_in_bytes()});
}

}  // namespace

void write_stored_weight(Attributes& attributes, DType stored, DType real, const Tensor& scales,
                         const Tensor& zero_points) {
  attributes.set({kWeightTypeAttribute, static_cast<int>(stored)});
  if (ir::kHalfFloats.contains(stored)) return;
  attributes.set({kRealTypeAttribute, static_cast<int>(real)});
  attributes.set({kScalesAttribute, scales});
  attributes.set({kZeroPointsAttribute, zero_points});
}

void StoredWeight::read(const Attributes& attributes) {
  using Code = kernels::WeightCoding::Code;
  for (const std::string_view name :
       {kWeightTypeAttribute, kRealTypeAttribute, kScalesAttribute, kZeroPointsAttribute}) {
    if (const ir::Attribute* attribute = attributes.find(name)) attributes_.set(*attribute);
  }
  const auto stored = static_cast<DType>(attributes_.get_int(kWeightTypeAttribute));
  kernels::WeightCoding& coding = narrow_.coding;
  if (ir::kHalfFloats.contains(stored)) {
    coding.code = stored == DType::Float16 ? Code::Float16 : Code::BFloat16;
    return;
  }
  const Tensor& scales = attributes_.get_tensor(kScalesAttribute);
  const Tensor& zero_points = attributes_.get_tensor(kZeroPointsAttribute);
  coding = {stored == DType::Int8 ? Code::Int8 : Code::UInt8, scales.values<float>().data(),
            zero_points.values<float>().data()};
  const auto real = static_cast<DType>(attributes_.get_int(kRealTypeAttribute));
  if (real == DType::Float16) coding.dropped_bits = kernels::kDroppedByFloat16;
  if (real == DType::BFloat16) coding.dropped_bits = kernels::kDroppedByBFloat16;
  narrow_.fingerprint = (hash_of_elements(scales) ^ std::rotl(hash_of_elements(zero_points), 1)) + coding.dropped_bits;
}

}  // namespace minirt::runtime
