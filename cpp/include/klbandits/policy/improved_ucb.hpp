// A released path, which only forwards.
#pragma once

#include "klbandits/policies/improved_ucb.hpp"
