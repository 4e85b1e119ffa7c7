// Shows the steps of a plan.
#pragma once

#include <string>

#include "minirt/session.hpp"
#include "reports/json.h"

namespace minirt::cli {

/// With `timed`, each step also has its time, its share of the whole and its GFLOP/s.
std::string plan_text(const Plan& plan, bool timed);
Json plan_json(const Plan& plan, bool timed);
Json step_json(const PlanStep& step, bool timed);

}  // namespace minirt::cli
