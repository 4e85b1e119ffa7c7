// A weight or a folded result, with the other forms that have been made of it.
#pragma once

#include <cstdint>
#include <forward_list>
#include <memory>
#include <mutex>

#include "core/ir_names.h"
#include "core/layout.h"
#include "core/short_text.h"

namespace minirt::runtime {

/// Says what a form holds: which of the source's elements, read as which type, in what format, and where.
struct FormKey {
  /// Empty for a plain conversion of all elements.
  ShortText format;
  DType dtype = DType::Undefined;
  bool on_device = false;
  Shape shape;
  Strides strides;
  int64_t offset = 0;

  bool operator==(const FormKey&) const = default;
};

using MakeForm = FunctionRef<Tensor(const Tensor& elements)>;

/// A flat array. Those of a Program are shared by all Sessions, and are the only part of a model that changes.
class Constant {
 public:
  /// `elements` may be device memory, which is then only ever passed on.
  explicit Constant(Tensor elements);

  DType dtype() const { return dtype_; }
  int64_t size() const { return size_; }

  /// The elements, which are never freed from now on.
  Tensor pin();

  /// Frees the elements unless they are pinned. For when every form that can be needed has been derived.
  void release_source();
  /// Frees them even if they are pinned. Only for the constant's sole owner.
  void discard_source();

 private:
  friend class WeightStore;

  struct Form {
    FormKey key;
    std::shared_ptr<Constant> constant;
    /// By the store's clock.
    std::uint64_t last_asked;
  };

  const Tensor& source() const;
  bool has_forms();

  DType dtype_;
  int64_t size_;

  /// Held while a form is looked up and made. Making one may need memory, and so have others freed.
  std::mutex making_;
  /// For the rest. No block is allocated under it.
  std::mutex mutex_;
  Tensor elements_;
  bool pinned_ = false;
  bool is_in_store_ = false;
  std::forward_list<Form> forms_;
};

}  // namespace minirt::runtime
