/* Kernels that touch each element once. Some run in place, so no pointer here is `restrict`. */
#include "destination.cuh"
#include "families/pointwise.h"

/* Math:    y = activation(x), or dx = dy * derivative(saved): an epilogue with nothing before it.
 * Mapping: a thread owns four neighbouring elements.
 * Limit:   memory bandwidth.
 * Needs:   nothing; the last thread may own fewer than four. */
BC_DEVICE void activation(const bc_activation_args &args) {
    uint32_t index = 4 * thread_in_grid();
    if (index >= args.count)
        return;
    Span<4> span = {args.count - index, true};
    AnyDestination result = {args.result};
    result.finish<FUSES_BOTH>(index, span, result.load_alike(args.from, index, span));
}

/* Math:    y = x * scale + offset, from bytes or from floats.
 * Mapping: a thread owns four neighbouring elements.
 * Limit:   memory bandwidth.
 * Needs:   nothing. */
BC_DEVICE void rescale(const bc_rescale_args &args) {
    uint32_t index = 4 * thread_in_grid();
    if (index >= args.count)
        return;
    Span<4> span = {args.count - index, true};
    Quad values =
        args.from_bytes ? span.load(global<uint8_t>(args.from) + index) : span.load(global(args.from) + index);
#pragma unroll
    for (float &value : values.at)
        value = value * args.scale + args.offset;
    span.store(global(args.to) + index, values);
}

/* Math:    y = x * (0 with probability rate, else 1 / (1 - rate)), drawn from the sample's own key.
 * Mapping: a thread owns four neighbouring elements, and derives a new key only where a sample ends among them.
 * Limit:   memory bandwidth; the hashes cost about 30 integer instructions an element.
 * Needs:   nothing. */
BC_DEVICE void dropout(const bc_dropout_args &args) {
    uint32_t index = 4 * thread_in_grid();
    if (index >= args.count)
        return;
    Span<4> span = {args.count - index, true};
    Quad values = span.load(global(args.from) + index);
    const bc_step_state state = *global<bc_step_state>(args.state);
    uint32_t sample = index, element = peel(sample, args.sample_count);
    bc_random_key key = bc_dropout_key(&args.dropout, &state, sample);
#pragma unroll
    for (int i = 0; i < 4; i++, element++) {
        if (element == args.sample_count.value) {
            element = 0;
            key = bc_dropout_key(&args.dropout, &state, ++sample);
        }
        values.at[i] *= bc_dropout_factor(args.dropout.rate, key, element);
    }
    span.store(global(args.to) + index, values);
}

/* Math:    y[m][column][row] = x[m][row][column].
 * Mapping: a block turns one 32 x 32 square in shared memory, so that a warp both reads and writes a run of 32 floats.
 * Limit:   memory bandwidth.
 * Needs:   nothing. */
BC_DEVICE void transpose(const bc_transpose_args &args) {
    constexpr int SIDE = BC_TRANSPOSE_TILE;
    __shared__ float square[SIDE][SIDE + 1]; /* the odd pitch puts a column in 32 different banks */
    uint32_t matrix = blockIdx.x;
    uint32_t first_column = peel(matrix, args.column_tiles) * SIDE, first_row = peel(matrix, args.row_tiles) * SIDE;
    uint32_t start = matrix * args.rows * args.columns, lane = threadIdx.x % SIDE;

    for (uint32_t i = threadIdx.x / SIDE; i < SIDE; i += BC_BLOCK_THREADS / SIDE)
        if (first_row + i < args.rows && first_column + lane < args.columns)
            square[i][lane] = global(args.from)[start + (first_row + i) * args.columns + first_column + lane];
    __syncthreads(); /* the square is whole */
    for (uint32_t i = threadIdx.x / SIDE; i < SIDE; i += BC_BLOCK_THREADS / SIDE)
        if (first_column + i < args.columns && first_row + lane < args.rows)
            global(args.to)[start + (first_column + i) * args.rows + first_row + lane] = square[lane][i];
}

BC_POINTWISE_KERNELS(BC_DEFINE_KERNEL)
