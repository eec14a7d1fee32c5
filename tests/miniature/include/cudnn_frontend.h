#pragma once

#include "cudnn_frontend_version.h"

inline int answer() {
    return 42;
}
