// All that the public part of a generated header is written with. It needs only C's headers.
#pragma once

#include <string.h>

#include "ingot/api/arguments.hpp"
#include "ingot/api/model_info.hpp"
#include "ingot/api/overlap.hpp"
#include "ingot/core/extent.hpp"
