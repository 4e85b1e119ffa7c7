// A classifier's scores as a list of its best classes.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "minirt/tensor.hpp"

namespace minirt::cli {

/// One name on each line, from class 0 on.
std::vector<std::string> read_labels(const std::string& path);

/// A table of the `count` best classes for each row of a tensor such as [1000], [N,1000] or [N,1000,1,1]; nothing for
/// a tensor that holds no such rows. `labels` may be empty.
std::optional<std::string> ranking_text(const NamedTensor& scores, std::size_t count,
                                        const std::vector<std::string>& labels);

}  // namespace minirt::cli
