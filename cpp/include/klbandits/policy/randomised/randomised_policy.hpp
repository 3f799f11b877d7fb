// A released path, which only forwards.
#pragma once

#include "klbandits/engine/randomised_policy.hpp"
