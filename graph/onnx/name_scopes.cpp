#include "onnx/name_scopes.h"

#include "ir/failure.h"

namespace minirt::onnx {

void NameScopes::close() {
  for (const std::string& name : scopes_.back()) taken_.erase(name);
  scopes_.pop_back();
}

bool NameScopes::try_claim(const std::string& name) {
  if (name.empty() || !taken_.insert(name).second) return false;
  scopes_.back().push_back(name);
  return true;
}

std::string NameScopes::claim(const std::string& wish) {
  std::string name = wish;
  while (!try_claim(name)) name = ir::text(wish, "_", ++last_suffixes_[wish]);
  return name;
}

std::vector<std::string> NameScopes::claim_all(const std::vector<std::string>& wishes) {
  std::vector<std::string> names(wishes.size());
  for (std::size_t i = 0; i < wishes.size(); ++i) {
    if (try_claim(wishes[i])) names[i] = wishes[i];
  }
  for (std::size_t i = 0; i < wishes.size(); ++i) {
    if (names[i].empty()) names[i] = claim(wishes[i]);
  }
  return names;
}

}  // namespace minirt::onnx
