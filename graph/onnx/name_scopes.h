// Hands out the names that a file needs to be unique.
#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace minirt::onnx {

/// A name is taken until the scope in which it was claimed is closed, so sibling subgraphs may share names.
class NameScopes {
 public:
  void open() { scopes_.emplace_back(); }
  void close();

  /// Claims `wish`, or else `wish` with a suffix.
  std::string claim(const std::string& wish);
  /// The same for each. A suffix never takes the name that a later one wishes for.
  std::vector<std::string> claim_all(const std::vector<std::string>& wishes);

 private:
  bool try_claim(const std::string& name);

  std::unordered_set<std::string> taken_;
  std::vector<std::vector<std::string>> scopes_{1};
  std::unordered_map<std::string, std::size_t> last_suffixes_;
};

}  // namespace minirt::onnx
