// The C++ API for running models. It needs C++17.
#pragma once

#include "minirt/library.hpp"
#include "minirt/model.hpp"
#include "minirt/session.hpp"
#include "minirt/tensor.hpp"
