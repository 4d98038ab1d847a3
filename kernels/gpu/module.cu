// All kernels, as the one module that the program embeds.

#include "kernels/gpu/checks.cu"
#include "kernels/gpu/transfers.cu"
