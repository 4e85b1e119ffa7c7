#include "support/run.h"
