// The C++ API for running models. It needs C++17, throws nothing, and can be used with -fno-exceptions and -fno-rtti.
// To edit a model include minirt/graph.hpp, and to write an operator minirt/plugin.hpp.
#pragma once

#include "minirt/library.hpp"
#include "minirt/model.hpp"
#include "minirt/session.hpp"
#include "minirt/tensor.hpp"
#include "minirt/tensor_file.hpp"
