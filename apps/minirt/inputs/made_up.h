// Inputs for a model that is run only to be timed, checked or planned.
#pragma once

#include <functional>

#include "sessions/feeds.h"

namespace minirt::cli {

/// Runs a model, and throws Failure if it cannot.
using Attempt = std::function<void(const Feeds&)>;

/// Makes up what `given` lacks, the same every time, and gives the feeds with which `attempt` succeeded. Open sizes are
/// tried from the most usual for a picture, a sequence or a sound on. A note on stderr says which were taken.
Feeds attempt_with_made_up(const Inputs& inputs, const Feeds& given, const Attempt& attempt);

}  // namespace minirt::cli
