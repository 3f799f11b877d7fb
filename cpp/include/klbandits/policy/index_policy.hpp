// A released path, which only forwards.
#pragma once

#include "klbandits/engine/index_policy.hpp"
