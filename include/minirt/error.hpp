// What went wrong, for programs and for people.
#pragma once

#include <cstdint>
#include <string>

namespace minirt {

enum class ErrorCode : std::int32_t {
  InvalidArgument = 1,  ///< An option, an input tensor or a call that does not fit the model.
  InvalidModel = 2,     ///< The file is not ONNX, or a node cannot compute what it is given.
  Unsupported = 3,      ///< Valid, but beyond this build: an operator, a type, an opset, an instruction set.
  Io = 4,               ///< A file could not be read or written.
  OutOfMemory = 5,      ///< On the host or the device, or beyond the memory limit.
  Device = 6,           ///< The GPU is absent, or reported a failure.
  Plugin = 7,           ///< A custom operator or its library failed.
  Cancelled = 8,        ///< Session::cancel() ended the run.
  Internal = 9,         ///< A defect in minirt.
};

struct Error {
  ErrorCode code = ErrorCode::Internal;
  /// Names the file, the node and the cause, as far as they are known. It is for people: its wording may change.
  std::string message;
};

}  // namespace minirt
