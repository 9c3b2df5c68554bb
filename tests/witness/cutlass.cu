/* CUTLASS's convolutions and matrix products, in one element type. */
#include "cutlass.cuh"
#include "kernel.cuh"

#include <cutlass/gemm/kernel/default_gemm.h>

namespace witness {

template <class Kernel> struct Launched {
    using Params = typename Kernel::Params;

    template <class... Arguments> static __device__ void plan_with(bc_plan &plan, const Arguments &...arguments) {
        const Params &params = *new (plan.parameters) Params(arguments...);
        plan_launch(plan, typename Kernel::ThreadblockSwizzle().get_grid_shape(params.grid_tiled_shape),
                    Kernel::kThreadCount, sizeof(typename Kernel::SharedStorage));
    }

    static __device__ __forceinline__ void run(const Params &params) {
        witness::run<Kernel>(params);
    }
};

template <class T> __device__ TensorRef<T, layout::TensorNHWC> packed(uint64_t address, Tensor4DCoord extent) {
    return {reinterpret_cast<T *>(address), layout::TensorNHWC::packed(extent)};
}

template <class Kernel> struct Convolution : Launched<Kernel> {
    static __device__ void plan(const bc_problem &p, bc_plan &plan) {
        constexpr conv::Operator PASS = Kernel::kConvolutionalOperator;
        conv::Conv2dProblemSize size(p.images, p.height, p.width, p.channels, p.filters, p.size, p.size, p.out_height,
                                     p.out_width, p.padding, p.padding, p.stride, p.stride, p.dilation, p.dilation,
                                     conv::Mode::kCrossCorrelation);
        auto a = packed<Element>(p.a, conv::implicit_gemm_tensor_a_extent(PASS, size));
        auto b = packed<Element>(p.b, conv::implicit_gemm_tensor_b_extent(PASS, size));
        auto result = packed<Output>(p.result, conv::implicit_gemm_tensor_c_extent(PASS, size));
        Launched<Kernel>::plan_with(plan, typename Kernel::Arguments(size, a, b, result, result, {1.0f, 0.0f}));
    }
};

template <class LayoutA, class LayoutB>
using GemmKernel =
    typename gemm::kernel::DefaultGemm<Element, LayoutA, PER_COPY, Element, LayoutB, PER_COPY, float, layout::RowMajor,
                                       float, arch::OpClassTensorOp, Arch, Tile, Warp, Instruction, Epilogue<float>,
                                       Order, STAGES, false, arch::OpMultiplyAdd>::GemmKernel;

template <class LayoutA, class LayoutB> struct Gemm : Launched<GemmKernel<LayoutA, LayoutB>> {
    static __device__ void plan(const bc_problem &problem, bc_plan &plan) {
        MatrixProduct p(problem, std::is_same_v<LayoutA, layout::RowMajor>);
        gemm::GemmCoord size(p.m, p.n, p.k);
        TensorRef<Element, LayoutA> a(reinterpret_cast<Element *>(p.a), LayoutA::packed(size.mk()));
        TensorRef<Element, LayoutB> b(reinterpret_cast<Element *>(p.b), LayoutB::packed(size.kn()));
        TensorRef<float, layout::RowMajor> result(reinterpret_cast<float *>(p.result), p.n);
        Gemm::plan_with(plan, size, Order::get_tiled_shape(size, Tile::toCoord(), 1), a, b, result, result);
    }
};

using StridedDataGradient = CONVOLUTION(DefaultConv2dDgrad,
                                        conv::threadblock::StridedDgradIdentityThreadblockSwizzle<1>, kStrided);

DEFINE_KERNEL(forward, Convolution<Forward>)
DEFINE_KERNEL(data_gradient, Convolution<DataGradient>)
DEFINE_KERNEL(strided_data_gradient, Convolution<StridedDataGradient>)
DEFINE_KERNEL(weight_gradient, Convolution<WeightGradient>)
DEFINE_KERNEL(gemm_row_col, Gemm<layout::RowMajor, layout::ColumnMajor>)
DEFINE_KERNEL(gemm_col_row, Gemm<layout::ColumnMajor, layout::RowMajor>)

} // namespace witness
