// libcu++ offers the standard library under a second name.
#pragma once
#include "core.cuh"

namespace cuda {
namespace std = ::std;
}
