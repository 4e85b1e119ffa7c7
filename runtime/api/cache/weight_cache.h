// What ModelOptions::cache_folder turns on: a model's weights, as read and as packed, in a file that later loads map.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "core/weight_store.h"
#include "minirt/model.hpp"
#include "onnx/weight_supplier.h"

namespace minirt::runtime {

/// All that it holds is found by its contents, so options, time stamps and names cannot make it give what is stale.
/// A file that cannot be read or written only costs time.
class WeightCache : public FormCache, public onnx::WeightSupplier {};

/// Where a model comes from, which only decides which file in the folder is its own.
struct ModelSource {
  /// Or else empty, for a model in memory.
  std::string path;
  std::string_view bytes = {};
};

/// Fails in a reduced build.
std::shared_ptr<WeightCache> open_weight_cache(const ModelOptions& options, const ModelSource& source, LogCallback log);

}  // namespace minirt::runtime
