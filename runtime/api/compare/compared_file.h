// One of the two files of a comparison: which tensors it has, and their values.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "minirt/compare.hpp"

namespace minirt::runtime {

class ComparedFile {
 public:
  struct Computed {
    std::string node;
    std::size_t position = 0;
    /// If nothing but a QuantizeLinear reads it: the output of that, and of a DequantizeLinear that follows.
    std::string quantized;
    std::string dequantized;
  };

  /// Reads the graph. The arguments must outlive it.
  ComparedFile(const std::string& path, const ModelOptions& options, const SessionOptions& session);

  const std::string& path() const { return path_; }
  const std::vector<std::string>& outputs() const { return outputs_; }
  /// The outputs, and what the nodes that those need compute.
  const std::map<std::string, Computed>& tensors() const { return tensors_; }

  /// The values of the tensors `names`. Those of sequences are default-constructed. See compare_models() for how
  /// `inputs` are fed, and what `other` adds to them.
  std::vector<minirt::Tensor> run(const std::vector<std::string>& names, const std::vector<NamedTensor>& inputs,
                                  const ComparedFile* other) const;

 private:
  const std::string& path_;
  const ModelOptions& options_;
  const SessionOptions& session_;
  std::vector<std::string> outputs_;
  std::map<std::string, Computed> tensors_;
};

}  // namespace minirt::runtime
