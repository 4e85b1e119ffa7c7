// Runs the body of a Loop or its like.
#pragma once

#include <memory>

#include "compile/environment.h"

namespace minirt::runtime {

/// For Environment::make_subroutine.
std::unique_ptr<Subroutine> make_body_runner(const Program& body, Environment& environment);

}  // namespace minirt::runtime
