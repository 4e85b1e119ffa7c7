#include "minirt/model.hpp"

#include "api/internals.h"
#include "api/load/loaded_model.h"
#include "onnx/import.h"

namespace minirt {

struct Model::State : runtime::LoadedModel {
  using LoadedModel::LoadedModel;
};

Model::Model(std::shared_ptr<const State> state) noexcept : state_(std::move(state)) {}

Result<Model> Model::load(const std::string& path, const ModelOptions& options) {
  return guarded(path, [&] {
    const auto read = [&] { return onnx::import_file(path, {options.external_data_folder}); };
    return Model(std::make_shared<State>(read, options, path));
  });
}

Result<Model> Model::load_from_memory(const void* data, std::size_t size, const ModelOptions& options) {
  return guarded("", [&] {
    const auto read = [&] { return onnx::import_bytes(model_bytes(data, size), {options.external_data_folder}); };
    return Model(std::make_shared<State>(read, options, ""));
  });
}

const std::vector<TensorInfo>& Model::inputs() const noexcept { return state_->inputs(); }

const std::vector<TensorInfo>& Model::outputs() const noexcept { return state_->outputs(); }

Model Internals::load(ir::Model model, const ModelOptions& options, std::string origin) {
  return Model(std::make_shared<Model::State>([&] { return std::move(model); }, options, std::move(origin)));
}

const runtime::LoadedModel& Internals::loaded(const Model& model) noexcept { return *model.state_; }

}  // namespace minirt
