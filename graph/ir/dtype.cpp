#include "ir/dtype.h"

#include <array>

namespace minirt {
namespace {

struct Traits {
  const char* name;
  std::size_t size;
};

// By ONNX's number.
constexpr std::array<Traits, 27> kTraits{{
    {"undefined", 0},      {"float32", 4},  {"uint8", 1},        {"int8", 1},           {"uint16", 2},
    {"int16", 2},          {"int32", 4},    {"int64", 8},        {"string", 0},         {"bool", 1},
    {"float16", 2},        {"float64", 8},  {"uint32", 4},       {"uint64", 8},         {"complex64", 0},
    {"complex128", 0},     {"bfloat16", 2}, {"float8e4m3fn", 0}, {"float8e4m3fnuz", 0}, {"float8e5m2", 0},
    {"float8e5m2fnuz", 0}, {"uint4", 0},    {"int4", 0},         {"float4e2m1", 0},     {"float8e8m0", 0},
    {"uint2", 0},          {"int2", 0},
}};

Traits traits_of(DType dtype) {
  const auto number = static_cast<std::size_t>(dtype);
  return number < kTraits.size() ? kTraits[number] : Traits{"unknown type", 0};
}

}  // namespace

const char* dtype_name(DType dtype) noexcept { return traits_of(dtype).name; }

std::size_t dtype_size(DType dtype) noexcept { return traits_of(dtype).size; }

}  // namespace minirt
