// The windows and MelWeightMatrix: tables that depend on a few scalars alone, and so are made at planning.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "ops/operator.h"

namespace minirt::runtime {
namespace {

/// Fills a float64 table of the output's shape, which is then converted to `output_datatype`.
class SpectralTable : public Operator {
 public:
  explicit SpectralTable(const NodeSpec& spec)
      : dtype_(static_cast<DType>(spec.attributes.get_int("output_datatype", 1))) {
    require(ir::kNumbers.contains(dtype_), "output_datatype cannot be ", dtype_);
  }

  void infer_types(InferContext& node) const final { node.set_dtype(0, dtype_); }

  bool expand(Expansion& node) const final {
    Tensor table(DType::Float64, node.output_shape(0));
    fill(node, table.values<double>());
    node.set_output(0, node.literal(Tensor::from_doubles(dtype_, table.shape(), table.values<double>())));
    return true;
  }

 protected:
  /// A scalar that steers the node, or kUnknown.
  static int64_t read_count(TypeContext& node, int input) {
    const Tensor* value = node.value(input);
    if (value == nullptr) return kUnknown;
    require(value->to_integer() >= 0, "input ", node.input_name(input), " must not be negative, but is ",
            value->to_integer());
    return value->to_integer();
  }

 private:
  virtual void fill(TypeContext& node, std::span<double> table) const = 0;

  DType dtype_;
};

/// w(x) = a0 - a1 cos(x) + a2 cos(2x) over one period.
struct CosineSum {
  double a0;
  double a1;
  double a2;
};

constexpr CosineSum kHann{0.5, 0.5, 0};
constexpr CosineSum kHamming{25.0 / 46, 21.0 / 46, 0};
constexpr CosineSum kBlackman{0.42, 0.5, 0.08};

class CosineWindow final : public SpectralTable {
 public:
  CosineWindow(const NodeSpec& spec, const CosineSum& sum)
      : SpectralTable(spec), sum_(sum), periodic_(spec.attributes.get_bool("periodic", true)) {}

  void infer_shapes(InferContext& node) const override { node.set_shape(0, {read_count(node, 0)}); }

 private:
  void fill(TypeContext& /*node*/, std::span<double> table) const override {
    const double period = static_cast<double>(table.size()) - (periodic_ ? 0 : 1);
    for (std::size_t i = 0; i < table.size(); ++i) {
      // A symmetric window of one point is its own middle.
      const double x = std::numbers::pi * (period > 0 ? 2 * static_cast<double>(i) / period : 1);
      table[i] = sum_.a0 - (sum_.a1 * std::cos(x)) + (sum_.a2 * std::cos(2 * x));
    }
  }

  CosineSum sum_;
  bool periodic_;
};

template <const CosineSum& kSum>
std::unique_ptr<Operator> make_window(const NodeSpec& spec) {
  return std::make_unique<CosineWindow>(spec, kSum);
}

std::unique_ptr<Operator> make_adjustable_hamming(const NodeSpec& spec) {
  return std::make_unique<CosineWindow>(
      spec, CosineSum{spec.attributes.get_float("alpha", 0.54F), spec.attributes.get_float("beta", 0.46F), 0});
}

double to_mel(double hertz) { return 2595 * std::log10(1 + (hertz / 700)); }
double to_hertz(double mel) { return 700 * (std::pow(10, mel / 2595) - 1); }

class MelWeightMatrix final : public SpectralTable {
  enum Input : std::uint8_t { kBands, kDftLength, kSampleRate, kLowerEdge, kUpperEdge };

 public:
  using SpectralTable::SpectralTable;

  void infer_shapes(InferContext& node) const override {
    for (const int input : {kSampleRate, kLowerEdge, kUpperEdge}) node.value(input);
    const int64_t length = read_count(node, kDftLength);
    node.set_shape(0, {length == kUnknown ? kUnknown : (length / 2) + 1, read_count(node, kBands)});
  }

 private:
  void fill(TypeContext& node, std::span<double> table) const override {
    const auto scalar = [&](int input) { return node.value(input)->to_double(); };
    const int64_t bins = node.output_shape(0)[0];
    const int64_t bands = node.output_shape(0)[1];
    const double rate = scalar(kSampleRate);
    const double lower = scalar(kLowerEdge);
    const double upper = scalar(kUpperEdge);
    const auto bin_of = [&, points = scalar(kDftLength) + 1](double hertz) {
      return std::floor(points * hertz / rate);
    };
    require(rate > 0 && lower >= 0 && lower <= upper && bin_of(upper) <= static_cast<double>(bins), "the band from ",
            lower, " to ", upper, " Hz does not fit the sample rate ", rate);

    const double step = (to_mel(upper) - to_mel(lower)) / static_cast<double>(bands + 2);
    const auto corner = [&](int64_t index) {
      const double bin = bin_of(to_hertz(to_mel(lower) + (static_cast<double>(index) * step)));
      return std::min(static_cast<int64_t>(bin), bins - 1);
    };
    std::fill(table.begin(), table.end(), 0.0);
    for (int64_t band = 0; band < bands; ++band) {
      const int64_t peak = corner(band + 1);
      table[(peak * bands) + band] = 1;
      for (const int64_t foot : {corner(band), corner(band + 2)}) {
        for (int64_t bin = std::min(foot, peak) + 1; bin < std::max(foot, peak); ++bin) {
          table[(bin * bands) + band] = static_cast<double>(bin - foot) / static_cast<double>(peak - foot);
        }
      }
    }
  }
};

constexpr OperatorEntry kSpectralTableOps[] = {
    {"HannWindow", {17}, {1, 1}, {1, 1}, ir::kIntegers, Kernels::Plain, make_window<kHann>},
    {"HammingWindow", {17, 28}, {1, 1}, {1, 1}, ir::kIntegers, Kernels::Plain, make_window<kHamming>},
    {"HammingWindow", {29}, {1, 1}, {1, 1}, ir::kIntegers, Kernels::Plain, make_adjustable_hamming},
    {"BlackmanWindow", {17}, {1, 1}, {1, 1}, ir::kIntegers, Kernels::Plain, make_window<kBlackman>},
    {"MelWeightMatrix", {17}, {5, 5}, {1, 1}, ir::kIntegers, Kernels::Plain, make<MelWeightMatrix>},
};

}  // namespace

OperatorTable spectral_table_ops() { return kSpectralTableOps; }

}  // namespace minirt::runtime
