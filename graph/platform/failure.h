// The one exception type inside the library. It becomes an Error at the API, plugin and worker-thread boundaries.
#pragma once

#include <exception>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include "minirt/error.hpp"
#include "platform/text.h"

namespace minirt::platform {

class Failure : public std::exception {
 public:
  explicit Failure(Error error) : error_(std::move(error)) {}

  const Error& error() const noexcept { return error_; }
  const char* what() const noexcept override { return error_.message.c_str(); }

 private:
  Error error_;
};

[[noreturn]] void throw_failure(ErrorCode code, std::initializer_list<TextPiece> message);

template <typename... Pieces>
[[noreturn]] void fail(ErrorCode code, const Pieces&... message) {
  throw_failure(code, {TextPiece(message)...});
}

/// Inside a catch block: the exception being handled, whatever its type. std::bad_alloc is OutOfMemory.
Error current_error();

/// Inside a catch block: throws the exception being handled as a Failure that reads "`place`: cause".
[[noreturn]] void rethrow_within(std::string_view place);

}  // namespace minirt::platform
