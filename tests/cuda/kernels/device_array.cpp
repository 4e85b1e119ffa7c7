#include "device_array.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <stdexcept>

namespace minirt::test {
namespace {

void require_success(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

std::vector<std::byte> stored_as(DType dtype, const Floats& values) {
  const std::vector<Float16> halves(values.begin(), dtype == DType::Float16 ? values.end() : values.begin());
  const auto bytes = dtype == DType::Float16 ? std::as_bytes(std::span(halves)) : std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

kernels::WindowAxis random_axis(Random& random, bool transposed, int64_t longest) {
  kernels::WindowAxis axis{.kernel = random.integer(1, 4), .stride = one_of(random, {1, 1, 2, 3})};
  axis.dilation = one_of(random, {1, 1, 1, 2});
  axis.pad_begin = random.integer(transposed ? -2 : 0, 2);
  axis.pad_end = random.integer(transposed ? -2 : 0, 2);
  const int64_t reach = (axis.kernel - 1) * axis.dilation + 1;
  const int64_t pads = axis.pad_begin + axis.pad_end;
  axis.input = std::max(random.integer(1, longest), transposed ? pads + 1 : reach - pads);
  axis.output =
      transposed ? (axis.input - 1) * axis.stride + reach - pads : (axis.input + pads - reach) / axis.stride + 1;
  return axis;
}

}  // namespace

void complete(cudaError_t status) {
  require_success(status);
  require_success(cudaDeviceSynchronize());
}

cuda::Stream test_stream() {
  cuda::Stream stream;
  require_success(cuda::probe_kernels(stream.overlap));
  return stream;
}

DeviceArray::DeviceArray(DType dtype, std::span<const std::byte> bytes, int64_t misalignment)
    : dtype_(dtype), size_(bytes.size()) {
  if (bytes.empty()) return;
  const std::size_t skipped = misalignment * cuda::element_size(dtype);
  require_success(cudaMalloc(&allocation_, skipped + size_));
  data_ = static_cast<std::byte*>(allocation_) + skipped;
  require_success(cudaMemcpy(data_, bytes.data(), size_, cudaMemcpyHostToDevice));
}

DeviceArray::DeviceArray(DType dtype, const Floats& values, int64_t misalignment)
    : DeviceArray(dtype, stored_as(dtype, values), misalignment) {}

DeviceArray::~DeviceArray() { cudaFree(allocation_); }

std::vector<std::byte> DeviceArray::bytes() const {
  std::vector<std::byte> result(size_);
  require_success(cudaMemcpy(result.data(), data_, size_, cudaMemcpyDeviceToHost));
  return result;
}

Floats DeviceArray::floats() const {
  const auto download = [&](auto type) {
    std::vector<decltype(type)> elements(size_ / sizeof type);
    require_success(cudaMemcpy(elements.data(), data_, size_, cudaMemcpyDeviceToHost));
    return Floats(elements.begin(), elements.end());
  };
  return dtype_ == DType::Float16 ? download(Float16()) : download(float());
}

std::string DeviceArray::difference_from(const Floats& expected) const {
  constexpr double kHalfRounding = 0x1p-11;
  return difference(floats(), expected, dtype_ == DType::Float16 ? kHalfRounding : kTolerance);
}

Floats exact_halves(Random& random, int64_t count) {
  Floats values = random.reals(count);
  for (float& value : values) value = std::round(value * 512) / 512;
  return values;
}

Floats rows_with_gaps(Random& random, int64_t rows, int64_t columns, int64_t stride) {
  Floats values = exact_halves(random, span_of(rows, columns, stride));
  for (int64_t row = 0; row + 1 < rows; ++row)
    std::fill_n(values.data() + row * stride + columns, stride - columns, kNan);
  return values;
}

kernels::Window random_window(Random& random, bool transposed) {
  const int dimensions = one_of(random, {1, 2, 2, 2, 3});
  const int64_t longest = (dimensions == 1 ? 60 : dimensions == 2 ? 12 : 4) / (transposed ? 2 : 1);
  kernels::Window window{.batch = random.integer(1, 2), .width = random_axis(random, transposed, longest)};
  if (dimensions > 1) window.height = random_axis(random, transposed, longest);
  if (dimensions > 2) window.depth = random_axis(random, transposed, longest);
  return window;
}

int64_t input_pixels(const kernels::Window& window) {
  return window.batch * window.depth.input * window.height.input * window.width.input;
}

kernels::Epilogue random_epilogue(Random& random) {
  using kernels::Unary;
  using enum kernels::UnaryOp;
  return {one_of<Unary>(random, {{}, {Relu}, {Clip, -1, 2}, {Swish, 1}, {HardSwish, 0.25F, 0.5F}, {Gelu}}),
          one_of<Unary>(random, {{}, {}, {Relu}, {LeakyRelu, 0.5F}})};
}

}  // namespace minirt::test
