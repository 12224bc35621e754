// The libraries that most kernel tests include, compiled once for each instruction set.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <xtensor/containers/xadapt.hpp>
#include <xtensor/containers/xarray.hpp>
#include <xtensor/containers/xtensor.hpp>
#include <xtensor/core/xmath.hpp>
#include <xtensor/generators/xrandom.hpp>
#include <xtensor/misc/xmanipulation.hpp>
#include <xtensor/views/xview.hpp>

#if !defined(INGOT_SCALAR) && defined(__x86_64__)
#include "ingot/simd/x86/intrinsics.hpp"
#endif
