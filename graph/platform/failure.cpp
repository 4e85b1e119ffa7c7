#include "platform/failure.h"

#include <new>
#include <stdexcept>

namespace minirt::platform {

namespace {

/// Its message is short enough to need no memory.
Error out_of_memory() { return {ErrorCode::OutOfMemory, "out of memory"}; }

/// It copies a message, which can fail.
Error describe_current() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure.error();
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  } catch (const std::length_error&) {
    return out_of_memory();
  } catch (const std::exception& exception) {
    return {ErrorCode::Internal, exception.what()};
  } catch (...) {
    return {ErrorCode::Internal, "an exception of unknown type was thrown"};
  }
}

}  // namespace

void throw_failure(ErrorCode code, std::initializer_list<TextPiece> message) {
  throw Failure(Error{code, join_text(message)});
}

Error current_error() {
  try {
    return describe_current();
  } catch (const std::bad_alloc&) {
    return out_of_memory();
  }
}

void rethrow_within(std::string_view place) {
  const Error cause = current_error();
  fail(cause.code, place, ": ", cause.message);
}

}  // namespace minirt::platform
