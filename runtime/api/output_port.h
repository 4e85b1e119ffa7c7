// The memory that one of a Session's outputs is written to, and what it holds after a run.
#pragma once

#include <array>
#include <cstddef>
#include <string>

#include "api/feed.h"
#include "compile/selection.h"
#include "minirt/model.hpp"

namespace minirt::runtime {

/// Reuses a buffer once the caller, and every input, has let go of it. There are two, so that feeding an output back
/// allocates nothing either, and a run that fails has not touched the state that it started from.
class OutputPort {
 public:
  /// A default-constructed Tensor undoes it.
  void bind(const minirt::Tensor& tensor) { bound_ = tensor; }
  const minirt::Tensor& bound() const { return bound_; }

  /// Where to write a delivery. `state` is what the input that it is carried into holds, if there is one. Fails if
  /// a bound tensor does not fit.
  std::byte* take(const Delivery& delivery, const Argument* state, const std::string& name,
                  const Environment& environment);

  /// After a run that has succeeded: takes in what it wrote, and gives it as Session::outputs() does.
  minirt::Tensor finish(const Model& model);
  /// What finish() found.
  const Feed& result() const { return result_; }
  void forget_result();

  /// The owner of `address`, if that lies in anything that this port has given out, and else null.
  ir::Block owner_of(const std::byte* address) const;

  /// Lets go of all memory of its own.
  void release();

 private:
  struct Turn {
    bool is_free() const;

    ReusedBlock memory;
    /// What the caller was last shown of it.
    minirt::Tensor shown;
  };

  minirt::Tensor bound_;
  /// The first is the one that is written.
  std::array<Turn, 2> turns_;
  const Delivery* delivery_ = nullptr;
  Feed result_;
};

}  // namespace minirt::runtime
