/* Finishing what a product left in parts. */
#include "destination.cuh"
#include "families/splits.h"
#include "reduce.cuh"

/* Math:    c = epilogue(bias + the sum of the splits of a product), and dbias = the sum of the splits' tails.
 * Mapping: neighbouring threads take neighbouring elements. Where splits are many and elements few, several threads
 *          share each sum.
 * Limit:   latency: a product is split only when it is small, and the splits are mostly still in L2.
 * Needs:   nothing. */
BC_DEVICE void add_splits(const bc_splits_args &args) {
    Sharers sharers(args.sharers);
    uint32_t index = sharers.result;
    bool real = index < args.count + args.tail_count;
    float sum = 0.0f;
    if (real) {
#pragma unroll 4
        for (uint32_t split = sharers.slice; split < args.split_count; split += sharers.count)
            sum += global(args.splits)[size_t(split) * args.split_stride + index];
    }
    sharers.reduce(sum, [](float &earlier, float later) { earlier += later; });
    if (!real || sharers.slice != 0)
        return;
    if (index >= args.count) {
        global(args.tail)[index - args.count] = sum;
        return;
    }

    uint32_t row = index, column = peel(row, args.columns);
    Pack<float, 1> value = {args.sum.bias ? sum + global(args.sum.bias)[column] : sum};
    AnyDestination{args.sum}.finish<FUSES_BOTH>(index, Span<1>{1, true}, value);
}

BC_SPLITS_KERNELS(BC_DEFINE_KERNEL)
