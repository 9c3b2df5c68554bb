/* CUTLASS's convolutions, configured as in its own examples: a 128x128 tile, four warps of 64x64, optimized iterators,
 * and sums in f32. The tests run them and bench/main_loops.py counts their instructions.
 * The compiler's command defines ELEMENT, as one of the names below, and ARCH. */
#pragma once

#include <cutlass/conv/kernel/default_conv2d_dgrad.h>
#include <cutlass/conv/kernel/default_conv2d_fprop.h>
#include <cutlass/conv/kernel/default_conv2d_wgrad.h>

namespace witness {

using namespace cutlass;
using gemm::GemmShape;

using tf32 = tfloat32_t;
using rounded_tf32 = float; /* which the main loop rounds */
using fp16 = half_t;
using bf16 = bfloat16_t;

using Element = ELEMENT;
using Output = std::conditional_t<sizeof(Element) == 4, float, Element>;
constexpr bool TURING = ARCH < 80;
constexpr int PER_COPY = 16 / sizeof(Element), STAGES = TURING ? 2 : 3;

using Arch = std::conditional_t<TURING, arch::Sm75, arch::Sm80>;
using Tile = GemmShape<128, 128, 4 * PER_COPY>;
using Warp = GemmShape<64, 64, Tile::kK>;
using Instruction = GemmShape<16, 8, TURING ? 8 : 2 * PER_COPY>;
using Order = gemm::threadblock::GemmIdentityThreadblockSwizzle<1>;
template <class To> using Epilogue = epilogue::thread::LinearCombination<To, 16 / sizeof(To), float, float>;

#define CONVOLUTION(Default, Order, STRIDES)                                                                           \
    conv::kernel::Default<Element, layout::TensorNHWC, Element, layout::TensorNHWC, Output, layout::TensorNHWC, float, \
                          arch::OpClassTensorOp, Arch, Tile, Warp, Instruction, Epilogue<Output>, Order, STAGES,       \
                          arch::OpMultiplyAdd, conv::IteratorAlgorithm::kOptimized,                                    \
                          conv::StrideSupport::STRIDES>::Kernel

/* Forward, kUnity describes the output; the kernel takes any stride. */
using Forward = CONVOLUTION(DefaultConv2dFprop, Order, kUnity);
using DataGradient = CONVOLUTION(DefaultConv2dDgrad, Order, kUnity);
using WeightGradient = CONVOLUTION(DefaultConv2dWgrad, Order, kStrided);

template <class Kernel> __device__ __forceinline__ void run(const typename Kernel::Params &params) {
    extern __shared__ __align__(16) char shared[];
    Kernel()(params, *reinterpret_cast<typename Kernel::SharedStorage *>(shared));
}

} // namespace witness
