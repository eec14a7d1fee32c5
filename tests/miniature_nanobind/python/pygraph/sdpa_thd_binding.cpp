#include "../cudnn/kernels/shared.h"

static int layout() { return SHARED; }
int thd() { return layout(); }
