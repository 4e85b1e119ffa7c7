// Dimensions, and overflow-checked arithmetic on them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>

namespace minirt::ir {

inline constexpr int kMaxRank = 12;

/// A dimension that is not known until the model is planned or run.
inline constexpr std::int64_t kUnknown = -1;

/// One integer for each axis, held without allocation. Growing beyond kMaxRank, or indexing outside rank(), fails.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<std::int64_t> dims) : Dims(std::span(dims.begin(), dims.size())) {}
  explicit Dims(std::span<const std::int64_t> dims);
  static Dims filled(std::int64_t rank, std::int64_t value);

  int rank() const { return rank_; }
  bool empty() const { return rank_ == 0; }

  [[gnu::always_inline]] std::int64_t& operator[](std::int64_t axis) { return dims_[checked(axis)]; }
  [[gnu::always_inline]] std::int64_t operator[](std::int64_t axis) const { return dims_[checked(axis)]; }
  std::int64_t& back() { return (*this)[rank_ - 1]; }
  std::int64_t back() const { return (*this)[rank_ - 1]; }

  std::int64_t* begin() { return dims_.data(); }
  std::int64_t* end() { return dims_.data() + rank_; }
  const std::int64_t* begin() const { return dims_.data(); }
  const std::int64_t* end() const { return dims_.data() + rank_; }
  std::int64_t* data() { return dims_.data(); }
  const std::int64_t* data() const { return dims_.data(); }
  std::size_t size() const { return static_cast<std::size_t>(rank_); }

  void push_back(std::int64_t dim);
  void append(const Dims& more);
  void insert(std::int64_t axis, std::int64_t dim);
  void erase(std::int64_t axis);
  /// The axes [first, last).
  Dims slice(std::int64_t first, std::int64_t last) const;
  /// The axes from `first` on.
  Dims slice(std::int64_t first) const { return slice(first, rank_); }
  /// Axis i of the result is axis order[i] of this.
  Dims permuted(const Dims& order) const;
  bool contains(std::int64_t value) const;

  bool operator==(const Dims& other) const;

 private:
  [[gnu::always_inline]] std::size_t checked(std::int64_t axis) const {
    if (static_cast<std::uint64_t>(axis) >= static_cast<std::uint64_t>(rank_)) [[unlikely]] {
      fail_on_axis(axis);
    }
    return static_cast<std::size_t>(axis);
  }
  [[noreturn]] void fail_on_axis(std::int64_t axis) const;

  std::array<std::int64_t, kMaxRank> dims_{};
  int rank_ = 0;
};

/// Each dimension is at least 0, or kUnknown.
using Shape = Dims;

/// Whether no dimension is kUnknown.
bool is_concrete(const Shape& shape);

/// The product of the dimensions: 0 if one is 0, else kUnknown if one is unknown. Fails on overflow.
std::int64_t element_count(const Shape& shape);

/// Plain arithmetic that fails on overflow.
std::int64_t checked_add(std::int64_t a, std::int64_t b);
std::int64_t checked_multiply(std::int64_t a, std::int64_t b);

/// The same on dimensions: kUnknown in, kUnknown out.
std::int64_t add_dims(std::int64_t a, std::int64_t b);
std::int64_t multiply_dims(std::int64_t a, std::int64_t b);

/// Whether two dimensions are equal or may turn out to be.
bool may_equal(std::int64_t a, std::int64_t b);
bool may_equal(const Shape& a, const Shape& b);

/// Turns an axis in [-rank, rank) into one in [0, rank), or fails.
int normalize_axis(std::int64_t axis, int rank);
/// The same for a list, which keeps its order. Fails on a repeated axis.
Dims normalize_axes(std::span<const std::int64_t> axes, int rank);

/// first, first + 1, ... up to but not including `last`.
Dims axis_range(std::int64_t first, std::int64_t last);

/// The positions first, first + step, ..., of which there are `count`. The step is 1 unless there are two or more.
struct Positions {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t step = 1;
};

/// What Slice takes from an axis of `length` elements. The bounds, and the step unless it is 0, may be any int64.
Positions slice_positions(std::int64_t start, std::int64_t end, std::int64_t step, std::int64_t length);

/// The result of NumPy broadcasting, or a failure that shows both shapes.
Shape broadcast(const Shape& a, const Shape& b);
/// Whether `shape` certainly broadcasts to `target` without growing it.
bool broadcasts_to(const Shape& shape, const Shape& target);

}  // namespace minirt::ir
