#include "ir/dtype.h"

#include <array>

namespace minirt {
namespace {

// By ONNX's number.
constexpr std::array kNames{
    "undefined", "float32",    "uint8",      "int8",         "uint16",         "int16",      "int32",
    "int64",     "string",     "bool",       "float16",      "float64",        "uint32",     "uint64",
    "complex64", "complex128", "bfloat16",   "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz",
    "uint4",     "int4",       "float4e2m1", "float8e8m0",   "uint2",          "int2"};

}  // namespace

const char* dtype_name(DType dtype) noexcept {
  const auto number = static_cast<std::size_t>(dtype);
  return number < kNames.size() ? kNames[number] : "unknown type";
}

std::size_t dtype_size(DType dtype) noexcept { return static_cast<std::size_t>(ir::element_size(dtype)); }

}  // namespace minirt
