// How a command ends.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "minirt/result.hpp"

namespace minirt::cli {

inline constexpr int kSuccess = 0;
/// A model, an input or a comparison failed.
inline constexpr int kFailed = 1;
inline constexpr int kWrongUsage = 2;

class Failure : public std::runtime_error {
 public:
  Failure(int status, const std::string& message) : std::runtime_error(message), status_(status) {}

  int status() const { return status_; }

 private:
  int status_;
};

[[noreturn]] inline void fail(const std::string& message) { throw Failure(kFailed, message); }
[[noreturn]] inline void fail_usage(const std::string& message) { throw Failure(kWrongUsage, message); }

/// Throws the library's error, if there is one.
inline void check(const Status& status) {
  if (!status) fail(status.error().message);
}

template <typename T>
T unwrap(Result<T> result) {
  check(result);
  return *std::move(result);
}

}  // namespace minirt::cli
