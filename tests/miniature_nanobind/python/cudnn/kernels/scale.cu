__global__ void scale(float *x) { *x *= 2; }
