// All kernels, as the one module that the program embeds.

#include "kernels/gpu/chase.cu"
#include "kernels/gpu/checks.cu"
#include "kernels/gpu/singles.cu"
#include "kernels/gpu/transfers.cu"
