// The entry point that `minirt --plugin` looks for.
#include "operators.h"

MINIRT_PLUGIN(my_ops::define_broadcast_add(), my_ops::define_fps(), my_ops::define_warp_perspective())
