/* The ends of a step: softmax, the losses and metrics, and the update of the weights. */
#include "training/loss.cuh"
#include "training/softmax.cuh"
#include "training/tally.cuh"
#include "training/update.cuh"

BC_TRAINING_KERNELS(BC_DEFINE_KERNEL)
