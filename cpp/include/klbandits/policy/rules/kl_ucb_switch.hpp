// A released path, which only forwards.
#pragma once

#include "klbandits/policies/kl_ucb_switch.hpp"
