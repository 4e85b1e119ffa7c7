// Tells what a program would give, without running it.
#pragma once

#include <span>
#include <vector>

#include "compile/environment.h"
#include "compile/program.h"

namespace minirt::runtime {

/// The types of its outputs, given those of its inputs. What depends on their contents stays unknown.
std::vector<ValueType> infer_results(const Program& program, std::span<const Argument> inputs,
                                     Environment& environment);

}  // namespace minirt::runtime
