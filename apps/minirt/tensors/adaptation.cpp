// What has one sensible reading is mended. Axes are never reordered, since a wrong guess would go unnoticed.
#include "tensors/adaptation.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "tensors/tensors.h"
#include "terminal/failure.h"
#include "terminal/text.h"

namespace minirt::cli {
namespace {

Tensor converted(const Tensor& tensor, const TensorInfo& input) {
  Tensor result = unwrap(Tensor::zeros(input.dtype, tensor.shape()));
  const bool may_round = is_floating(tensor.dtype());
  for (std::size_t i = 0; i < tensor.size(); ++i) {
    const Number value = element(tensor, i);
    if (set_element(result, i, value)) {
      const Number stored = element(result, i);
      if (may_round ? std::isinf(stored) == std::isinf(value) : stored == value) continue;
    }
    fail(format("input %s is %s, which cannot hold the value %s of the %s tensor given", in_quotes(input.name).c_str(),
                dtype_name(input.dtype), format_element(tensor, i, 9).c_str(), dtype_name(tensor.dtype())));
  }
  return result;
}

bool fits(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared,
                            [](std::int64_t dim, std::int64_t want) { return want < 0 || dim == want; });
}

Shape with_batch(Shape shape) {
  shape.insert(shape.begin(), 1);
  return shape;
}

/// Fails if the tensor would fit with its channels at the other end.
void check_channel_order(const Tensor& tensor, const TensorInfo& input) {
  const std::size_t rank = tensor.shape().size();
  if (rank != 3 && rank != 4) return;
  const auto fits_somehow = [&](const Shape& shape) {
    return fits(shape, *input.shape) || fits(with_batch(shape), *input.shape);
  };
  if (fits_somehow(tensor.shape())) return;
  const auto refuse = [&](const char* wanted, const char* given, const char* axes) {
    fail(format(
        "input %s must be %s, with %s, but is %s, which looks like %s: the layouts differ\n"
        "In NumPy, save x.transpose(%s).",
        in_quotes(input.name).c_str(), format_type(input).c_str(), wanted, format_type(tensor).c_str(), given, axes));
  };
  constexpr const char* kFirst = "the channels first (CHW)";
  constexpr const char* kLast = "the channels last (HWC)";
  Shape moved = tensor.shape();
  std::rotate(moved.end() - 3, moved.end() - 1, moved.end());
  if (fits_somehow(moved)) refuse(kFirst, kLast, rank == 3 ? "2, 0, 1" : "0, 3, 1, 2");
  std::rotate(moved.end() - 3, moved.end() - 1, moved.end());
  if (fits_somehow(moved)) refuse(kLast, kFirst, rank == 3 ? "1, 2, 0" : "0, 2, 3, 1");
}

}  // namespace

Tensor adapted(Tensor tensor, const TensorInfo& input) {
  const std::string given = format_type(tensor);
  if (input.shape) check_channel_order(tensor, input);
  if (tensor.dtype() != input.dtype && dtype_size(input.dtype) != 0) tensor = converted(tensor, input);
  if (const Shape batched = with_batch(tensor.shape()); input.shape && fits(batched, *input.shape)) {
    tensor = unwrap(Tensor::copy_of(tensor.dtype(), batched, tensor.raw_data()));
  }
  if (format_type(tensor) != given) {
    report("note",
           "input " + in_quotes(input.name) + " was given as " + given + ", and is fed as " + format_type(tensor));
  }
  return tensor;
}

}  // namespace minirt::cli
