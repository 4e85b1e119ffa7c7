// How the API reports failure: it throws nothing, and can be used with -fno-exceptions.
#pragma once

#include <optional>
#include <utility>

#include "minirt/error.hpp"

namespace minirt {

/// Success, or an error.
class [[nodiscard]] Status {
 public:
  Status() = default;
  Status(Error error) : error_(std::move(error)) {}

  bool ok() const noexcept { return !error_.has_value(); }
  explicit operator bool() const noexcept { return ok(); }

  /// Only when !ok().
  const Error& error() const noexcept { return *error_; }

 private:
  std::optional<Error> error_;
};

/// A value, or the error that prevented it. As with std::optional, dereference it only when ok().
template <typename T>
class [[nodiscard]] Result : public Status {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : Status(std::move(error)) {}

  T& operator*() & noexcept { return *value_; }
  const T& operator*() const& noexcept { return *value_; }
  T operator*() && { return std::move(*value_); }
  T* operator->() noexcept { return &*value_; }
  const T* operator->() const noexcept { return &*value_; }

 private:
  std::optional<T> value_;
};

}  // namespace minirt
