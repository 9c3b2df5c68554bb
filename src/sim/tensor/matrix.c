/* The tensor-core instructions. Below, a lane is 4g + t: g is its group, and t its place in the group. */
#include "sim/isa/number.h"
#include "sim/simd/locate.h"

#include <math.h>

/* Lanes 8i to 8i+7 give the addresses of the rows of matrix i, each of eight 16-bit elements. Register i receives
 * elements (g, 2t) and (g, 2t+1), or with .trans (2t, g) and (2t+1, g). */
static bool load_matrices(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    /* Turing checks the addresses of the lanes that it does not use, too. */
    uint32_t addressing = warp->block->kernel->arch <= 75 ? lanes : BC_SIM_ALL_LANES >> (32 - 8 * op->count);
    uint8_t *rows[BC_SIM_LANES];
    if (!bc_sim_locate(warp, op, (bc_sim_access){op->count, op->offset, op->space, 16, 16, false}, addressing,
                       warp->block->sink, rows))
        return false;
    for (int i = 0; i < op->count; i++) {
        uint32_t *fragment = bc_sim_output(warp, op, i);
        uint16_t matrix[8][8];
        for (int row = 0; row < 8; row++)
            memcpy(matrix[row], rows[8 * i + row], sizeof matrix[row]);
        if (op->flags & BC_SIM_TRANSPOSE)
            for (int g = 0; g < 8; g++)
                for (size_t t = 0; t < 4; t++)
                    fragment[4 * (size_t)g + t] = matrix[2 * t][g] | (uint32_t)matrix[2 * t + 1][g] << 16;
        else
            memcpy(fragment, matrix, sizeof matrix);
    }
    return true;
}

/* D = A B + C for a 16x8 A and an 8x8 B. The registers hold:
 *   A (row, k):          (g, t)   (g+8, t)   (g, t+4)   (g+8, t+4)
 *   B (k, column):       (t, g)   (t+4, g)
 *   C, D (row, column):  (g, 2t)  (g, 2t+1)  (g+8, 2t)  (g+8, 2t+1)
 * Each sum starts from C and takes its products in the order of k, whichever version below computes it. */
enum { D = 0, A = 4, B = 8, C = 10 };

#ifdef __AVX2__

/* A vector is several whole groups. Within each group, A's element k is a broadcast, and B's row is the same four
 * numbers in every group. */
#ifdef __AVX512DQ__
typedef __m512 vector;
#define BROADCAST_IN_GROUPS(v, t) _mm512_permute_ps(v, 0x55 * (t))
#define REPEAT_GROUP _mm512_broadcast_f32x4
#define MULTIPLY_ADD _mm512_fmadd_ps
#else
typedef __m256 vector;
#define BROADCAST_IN_GROUPS(v, t) _mm256_permute_ps(v, 0x55 * (t))
#define REPEAT_GROUP(v) _mm256_set_m128(v, v)
#define MULTIPLY_ADD _mm256_fmadd_ps
#endif

typedef uint32_t words __attribute__((vector_size(sizeof(vector)), may_alias));
enum { PARTS = sizeof(bc_sim_slot) / sizeof(vector) };

/* rows[k][odd] is B's row k, at the even or the odd columns. */
BC_SIM_INLINE void gather_rows(const uint32_t *fragment, __m128 rows[4][2]) {
    const __m128 tf32 = _mm_castsi128_ps(_mm_set1_epi32((int)BC_SIM_TF32_BITS));
    for (size_t odd = 0; odd < 2; odd++) {
        for (size_t t = 0; t < 4; t++)
            rows[t][odd] = _mm_and_ps(_mm_load_ps((const float *)fragment + 8 * t + 4 * odd), tf32);
        _MM_TRANSPOSE4_PS(rows[0][odd], rows[1][odd], rows[2][odd], rows[3][odd]);
    }
}

static bool multiply_tf32(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)lanes;
    __m128 b[8][2];
    gather_rows(bc_sim_input(warp, op, B), b);
    gather_rows(bc_sim_input(warp, op, B + 1), b + 4);
    for (int part = 0; part < PARTS; part++) {
        vector sums[4];
        for (int i = 0; i < 4; i++)
            sums[i] = (vector)((const words *)bc_sim_input(warp, op, C + i))[part];
        for (int i = 0; i < 4; i++) {
            vector a = (vector)(((const words *)bc_sim_input(warp, op, A + i))[part] & BC_SIM_TF32_BITS);
            vector columns[] = {BROADCAST_IN_GROUPS(a, 0), BROADCAST_IN_GROUPS(a, 1), BROADCAST_IN_GROUPS(a, 2),
                                BROADCAST_IN_GROUPS(a, 3)};
            for (int k = 0; k < 4; k++)
                for (int odd = 0; odd < 2; odd++) {
                    vector *sum = &sums[i % 2 * 2 + odd];
                    *sum = MULTIPLY_ADD(columns[k], REPEAT_GROUP(b[i / 2 * 4 + k][odd]), *sum);
                }
        }
        for (int i = 0; i < 4; i++) {
            words is_nan = (words)(sums[i] != sums[i]);
            ((words *)bc_sim_output(warp, op, D + i))[part] = ((words)sums[i] & ~is_nan) | (BC_SIM_NAN & is_nan);
        }
    }
    return true;
}

#else

static float tf32_at(const bc_sim_warp *warp, const bc_sim_instruction *op, int operand, int lane) {
    return bc_sim_f32(bc_sim_input(warp, op, operand)[lane] & BC_SIM_TF32_BITS);
}

static bool multiply_tf32(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)lanes;
    float a[16][8], b[8][8];
    for (int k = 0; k < 8; k++) {
        for (int row = 0; row < 16; row++)
            a[row][k] = tf32_at(warp, op, A + k / 4 * 2 + row / 8, row % 8 * 4 + k % 4);
        for (int column = 0; column < 8; column++)
            b[k][column] = tf32_at(warp, op, B + k / 4, column * 4 + k % 4);
    }
    bc_sim_slot d[4];
    for (int row = 0; row < 16; row++) {
        for (int column = 0; column < 8; column++) {
            int i = row / 8 * 2 + column % 2, lane = row % 8 * 4 + column / 2;
            float sum = bc_sim_f32(bc_sim_input(warp, op, C + i)[lane]);
            for (int k = 0; k < 8; k++)
                sum = fmaf(a[row][k], b[k][column], sum);
            d[i][lane] = bc_sim_f32_bits(sum);
        }
    }
    for (int i = 0; i < 4; i++)
        memcpy(bc_sim_output(warp, op, D + i), d[i], sizeof d[i]);
    return true;
}

#endif

BC_SIM_INLINE float widen(bc_sim_type type, uint32_t bits) {
    if (type == BC_SIM_BF16)
        return bc_sim_f32(bits << 16);
    uint32_t shifted = (bits & 0x8000) << 16 | (bits & 0x7FFF) << 13;
    return (bits & 0x7C00) == 0x7C00 ? bc_sim_f32(shifted | 0x7F800000) : bc_sim_f32(shifted) * 0x1p112f;
}

/* A register of 16-bit pairs is an 8x8 matrix in row-major order. */
BC_SIM_INLINE void unpack(bc_sim_type type, const uint32_t *fragment, float *values) {
    uint16_t elements[64];
    memcpy(elements, fragment, sizeof elements);
    for (int i = 0; i < 64; i++)
        values[i] = widen(type, elements[i]);
}

BC_SIM_INLINE void multiply_halves(bc_sim_warp *warp, const bc_sim_instruction *op, bc_sim_type type, int steps) {
    float sums[16][8], a[16][8], columns[8][8], b[8][8];
    for (int i = 0; i < 4; i++)
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            sums[i / 2 * 8 + lane / 4][i % 2 * 4 + lane % 4] =
                bc_sim_f32(bc_sim_input(warp, op, A + 3 * steps + i)[lane]);
    for (int step = 0; step < steps; step++) {
        unpack(type, bc_sim_input(warp, op, A + 2 * step), (float *)a);
        unpack(type, bc_sim_input(warp, op, A + 2 * step + 1), (float *)a + 64);
        unpack(type, bc_sim_input(warp, op, A + 2 * steps + step), (float *)columns);
        for (int k = 0; k < 8; k++)
            for (int column = 0; column < 8; column++)
                b[k][column % 2 * 4 + column / 2] = columns[column][k];
        for (int row = 0; row < 16; row++)
            for (int k = 0; k < 8; k++)
#pragma omp simd
                for (int column = 0; column < 8; column++)
                    sums[row][column] += a[row][k] * b[k][column];
    }
    for (int i = 0; i < 4; i++) {
        uint32_t *d = bc_sim_output(warp, op, D + i);
        for (int lane = 0; lane < BC_SIM_LANES; lane++)
            d[lane] = bc_sim_f32_bits(sums[i / 2 * 8 + lane / 4][i % 2 * 4 + lane % 4]);
    }
}

#define MULTIPLY(name, type, steps)                                                                                    \
    static bool name(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {                                \
        (void)lanes;                                                                                                   \
        multiply_halves(warp, op, type, steps);                                                                        \
        return true;                                                                                                   \
    }
MULTIPLY(multiply_f16_k8, BC_SIM_F16, 1)
MULTIPLY(multiply_f16_k16, BC_SIM_F16, 2)
MULTIPLY(multiply_bf16_k8, BC_SIM_BF16, 1)
MULTIPLY(multiply_bf16_k16, BC_SIM_BF16, 2)

enum { B16 = BC_SIM_SET(U16) };

const bc_sim_opcode BC_SIM_VARIANT(bc_sim_matrix_opcodes)[] = {
    {"ldmatrix.sync.aligned.m8n8.x1", B16, 0, "Ua", "shared trans", .run = load_matrices, .kind = BC_SIM_WHOLE_WARP},
    {"ldmatrix.sync.aligned.m8n8.x2", B16, 0, "UUa", "shared trans", .run = load_matrices, .kind = BC_SIM_WHOLE_WARP},
    {"ldmatrix.sync.aligned.m8n8.x4", B16, 0, "UUUUa", "shared trans", .run = load_matrices, .kind = BC_SIM_WHOLE_WARP},
    {"mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32", 0, 0, "UUUUuuuuuuuuuu", .run = multiply_tf32,
     .kind = BC_SIM_WHOLE_WARP, .arch = 80},
    {"mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", 0, 0, "UUUUuuuuuuu", .run = multiply_f16_k8,
     .kind = BC_SIM_WHOLE_WARP},
    {"mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32", 0, 0, "UUUUuuuuuuuuuu", .run = multiply_f16_k16,
     .kind = BC_SIM_WHOLE_WARP, .arch = 80},
    {"mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32", 0, 0, "UUUUuuuuuuu", .run = multiply_bf16_k8,
     .kind = BC_SIM_WHOLE_WARP, .arch = 80},
    {"mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32", 0, 0, "UUUUuuuuuuuuuu", .run = multiply_bf16_k16,
     .kind = BC_SIM_WHOLE_WARP, .arch = 80},
    {0},
};
