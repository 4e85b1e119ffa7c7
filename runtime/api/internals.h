// The bridge between the public classes and what is behind them.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "ir/failure.h"
#include "ir/model.h"
#include "ir/tensor.h"
#include "minirt/model.hpp"
#include "minirt/result.hpp"
#include "minirt/tensor.hpp"

namespace minirt {

class Session;

namespace runtime {
class LoadedModel;
class SessionState;
struct Feed;
}  // namespace runtime

/// The only friend of the public classes. Unlike them, it throws.
struct Internals {
  /// The two share their elements.
  static Tensor to_public(ir::Tensor tensor, Memory memory = Memory::Host);
  static const ir::Tensor& to_ir(const Tensor& tensor);
  static runtime::Feed to_feed(const Tensor& tensor);
  /// What the caller can have the address of. It is no tensor while a copy has been put off.
  static const ir::Tensor& visible_elements(const Tensor& tensor) noexcept;

  /// Whether it has been made by to_public(), and no other Tensor is a copy of it.
  static bool is_only_copy(const Tensor& tensor) noexcept;
  /// Changes what a tensor and all its copies hold. It allocates only to reach a higher rank.
  ///
  /// Contents whose axis `outermost` lies outermost, or that are on the device of `device_model`, are copied into
  /// row-major order on the host, but only once they are asked for.
  static void reassign(Tensor& tensor, ir::Tensor contents, int outermost = 0, const Model* device_model = nullptr);

  static runtime::SessionState& state(Session& session) noexcept;

  /// Loads a model that is already in the IR. `origin` starts the messages of later failures, and may be empty.
  static Model load(ir::Model model, const ModelOptions& options, std::string origin);
  static const runtime::LoadedModel& loaded(const Model& model) noexcept;
};

/// Refers to the caller's elements. Fails unless they can be a tensor.
ir::Tensor borrowed_tensor(DType dtype, std::span<const std::int64_t> shape, void* data);

/// The argument of a load_from_memory(). Fails if it is null.
std::span<const std::byte> model_bytes(const void* data, std::size_t size);

/// Throws the error of a call of the API.
void throw_if_failed(const Status& status);

/// Puts "`origin`: " before the message, unless `origin` is empty.
Error with_origin(Error error, std::string_view origin) noexcept;

/// Runs the body of an API function: gives a Result of what `body` returns (a Status for void), or of what it throws.
template <typename Body>
auto guarded(std::string_view origin, const Body& body) noexcept {
  using Value = std::invoke_result_t<const Body&>;
  using Outcome = std::conditional_t<std::is_void_v<Value>, Status, Result<Value>>;
  try {
    if constexpr (std::is_void_v<Value>) {
      body();
      return Outcome();
    } else {
      return Outcome(body());
    }
  } catch (...) {
    return Outcome(with_origin(ir::current_error(), origin));
  }
}

}  // namespace minirt
