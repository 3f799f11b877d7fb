// A released path, which only forwards.
#pragma once

#include "klbandits/policies/distance.hpp"
