// embed MODEL INPUT.npy...: runs a model, and prints its outputs.
#include <cstdint>
#include <cstdio>
#include <minirt/minirt.hpp>
#include <vector>

namespace {

int report(const minirt::Error& error) {
  std::fprintf(stderr, "error: %s\n", error.message.c_str());
  return 1;
}

/// Prints the elements if they are of type T.
template <typename T>
bool print_as(const minirt::Tensor& tensor) {
  if (tensor.dtype() != minirt::kDTypeOf<T>) return false;
  for (std::size_t i = 0; i < tensor.size(); ++i) std::printf(" %.7g", static_cast<double>(tensor.data<T>()[i]));
  return true;
}

void print(const std::string& name, const minirt::Tensor& tensor) {
  std::printf("%s:", name.c_str());
  const bool printed = print_as<float>(tensor) || print_as<double>(tensor) || print_as<std::int64_t>(tensor) ||
                       print_as<std::int32_t>(tensor) || print_as<std::uint8_t>(tensor) || print_as<bool>(tensor);
  if (!printed) std::printf(" (%zu values of type %s)", tensor.size(), minirt::dtype_name(tensor.dtype()));
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fprintf(stderr, "usage: embed MODEL INPUT.npy...\n");
    return 2;
  }
  const minirt::Result<minirt::Model> model = minirt::Model::load(argv[1]);
  if (!model) return report(model.error());

  // An application would hand over its own buffers instead, with Tensor::borrow().
  std::vector<minirt::Tensor> inputs;
  for (int i = 2; i < argc; ++i) {
    const minirt::Result<minirt::Tensor> input = minirt::read_tensor(argv[i]);
    if (!input) return report(input.error());
    inputs.push_back(*input);
  }

  minirt::Result<minirt::Session> session = minirt::Session::create(*model);
  if (!session) return report(session.error());
  const minirt::Result<std::vector<minirt::Tensor>> outputs = session->run(inputs);
  if (!outputs) return report(outputs.error());

  for (std::size_t i = 0; i < outputs->size(); ++i) print(model->outputs()[i].name, (*outputs)[i]);
  return 0;
}
