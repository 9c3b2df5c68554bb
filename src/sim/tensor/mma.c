/* The forms of mma and wmma.mma. */
#include "sim/tensor/vectorized.h"

/* A row's product, and how many registers its D, A, B and C take. */
typedef struct {
    bc_sim_mma mma;
    int d, a, b, c;
    int rows; /* of a wmma */
} form;

static void multiply(const bc_sim_warp *warp, const bc_sim_instruction *op, const bc_sim_mma_registers *registers) {
    const bc_sim_mma *mma = &((const form *)op->detail)->mma;
    int arch = warp->block->launch->card->arch;
    if (!BC_SIM_VARIANT(bc_sim_multiply_vectors)(mma, arch, !warp->block->memory->checked, registers))
        bc_sim_multiply_exactly(mma, op->variant, arch, registers);
}

BC_SIM_INLINE void find_inputs(const bc_sim_warp *warp, const bc_sim_instruction *op, int first, int count,
                               const uint32_t **registers) {
    for (int i = 0; i < count; i++)
        registers[i] = bc_sim_input(warp, op, first + i);
}

BC_SIM_INLINE void find_registers(bc_sim_warp *warp, const bc_sim_instruction *op, int d, int a, int b, int c,
                                  bc_sim_mma_registers *registers) {
    for (int i = 0; i < d; i++)
        registers->d[i] = bc_sim_output(warp, op, i);
    find_inputs(warp, op, d, a, registers->a);
    find_inputs(warp, op, d + a, b, registers->b);
    find_inputs(warp, op, d + a + b, c, registers->c);
}

static bool run_mma(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)lanes;
    const form *f = op->detail;
    bc_sim_mma_registers registers;
    if (f->d == 4 && f->a == 4) /* the usual forms, for which the loops unroll */
        find_registers(warp, op, 4, 4, 2, 4, &registers);
    else
        find_registers(warp, op, f->d, f->a, f->b, f->c, &registers);
    multiply(warp, op, &registers);
    return true;
}

/* As on a card, a wmma is two products of 16 by 8: side by side, or one above the other. With 8 rows it is the latter,
 * for the transposed matrices. */
static bool run_wmma(bc_sim_warp *warp, const bc_sim_instruction *op, uint32_t lanes) {
    (void)lanes;
    const form *f = op->detail;
    int narrow = f->mma.k / (4 * bc_sim_per_register(f->mma.a)), wide = 2 * narrow; /* registers */
    int a = f->d, b = a + f->a, c = b + f->b;
    bc_sim_slot d[BC_SIM_MAX_FRAGMENT_REGISTERS];
    for (int half = 0; half < 2; half++) {
        bc_sim_mma_registers registers;
        for (int i = 0; i < f->d / 2; i++)
            registers.d[i] = memset(d[half * f->d / 2 + i], 0, sizeof *d);
        find_inputs(warp, op, (f->rows == 8 ? b : a) + (f->rows == 16 ? 0 : half * wide), wide, registers.a);
        find_inputs(warp, op, (f->rows == 8 ? a : b) + (f->rows == 16 ? half * narrow : 0), narrow, registers.b);
        find_inputs(warp, op, c + half * f->c / 2, f->c / 2, registers.c);
        multiply(warp, op, &registers);
    }
    for (int i = 0; i < f->d; i++)
        memcpy(bc_sim_output(warp, op, i), d[i], sizeof *d);
    return true;
}

static const char *take_any_orders(bc_sim_instruction *op, const bc_sim_kernel *kernel) {
    (void)kernel;
    int orders = 0;
    for (const char *c = op->text; *c > ' ' && *c != '{'; c++) {
        bool by_rows = strncmp(c, ".row", 4) == 0, by_columns = strncmp(c, ".col", 4) == 0;
        op->variant |= orders == 0 ? by_columns * BC_SIM_A_BY_COLUMNS : by_rows * BC_SIM_B_BY_ROWS;
        orders += by_rows || by_columns;
    }
    op->variant |= bc_sim_has_modifier(op, "satfinite") * BC_SIM_SATURATING;
    return orders == 2 ? NULL : "it needs .row or .col for A, and again for B";
}

static const char *take_row_col(bc_sim_instruction *op, const bc_sim_kernel *kernel) {
    bool fits = !take_any_orders(op, kernel) && !(op->variant & (BC_SIM_A_BY_COLUMNS | BC_SIM_B_BY_ROWS));
    return fits ? NULL : "this shape exists only as .row.col";
}

/* clang-format off */
#define FORM(M, K, D, A, B, C, ...) \
    &(const form){{M, K, BC_SIM_ELEMENT_##D, BC_SIM_ELEMENT_##A, BC_SIM_ELEMENT_##B, BC_SIM_ELEMENT_##C}, __VA_ARGS__}
#define ROW(name, operands, options, handler, orders, first_arch, form) \
    {name, 0, 0, operands, "row col " options, .run = (handler), .kind = BC_SIM_WHOLE_WARP, .arch = (first_arch), \
     .ordered = true, .detail = (form), .prepare = (orders)}
#define WORDS(d, a, b, c) #d "U" #a "u" #b "u" #c "u"

/* The first architecture; m and k; the types of D, A, B and C; and how many registers each of those takes. */
#define MMA_ROW(operands, options, orders, arch, M, K, D, A, B, C, d, a, b, c) \
    ROW("mma.sync.aligned.m" #M "n8k" #K "." #D "." #A "." #B "." #C, operands, options, run_mma, orders, arch, \
        FORM(M, K, D, A, B, C, d, a, b, c, 0))
#define MMA(arch, M, K, SUM, A, B, sum, a, b) \
    MMA_ROW(WORDS(sum, a, b, sum), "", take_row_col, arch, M, K, SUM, A, B, SUM, sum, a, b, sum)
#define VOLTA_MMA(D, C, d, c) MMA_ROW(WORDS(d, 2, 2, c), "", take_any_orders, 0, 8, 4, D, f16, f16, C, d, 2, 2, c)
#define F64_MMA(arch, M, K, sum, a, b) \
    MMA_ROW(#sum "D" #a "d" #b "d" #sum "d", "rn", take_row_col, arch, M, K, f64, f64, f64, f64, sum, a, b, sum)
#define INTEGER_MMA(arch, M, K, SUM, A, B, sum, a, b) \
    MMA_ROW(WORDS(sum, a, b, sum), "satfinite", take_row_col, arch, M, K, SUM, A, B, SUM, sum, a, b, sum)
#define EACH_PAIR(X, arch, M, K, SUM, P, Q, ...) \
    X(arch, M, K, SUM, P, P, __VA_ARGS__), X(arch, M, K, SUM, P, Q, __VA_ARGS__), \
    X(arch, M, K, SUM, Q, P, __VA_ARGS__), X(arch, M, K, SUM, Q, Q, __VA_ARGS__)

#define WMMA_ROW(types, options, arch, M, N, K, D, AB, C, d, a, b, c) \
    ROW("wmma.mma.sync.aligned.m" #M "n" #N "k" #K types, WORDS(d, a, b, c), options, run_wmma, take_any_orders, arch, \
        FORM(16, K, D, AB, AB, C, d, a, b, c, M))
#define F16_WMMA(M, N, D, C, d, c) WMMA_ROW("." #D "." #C, "", 0, M, N, 16, D, f16, C, d, 8, 8, c)
#define WMMA(options, arch, M, N, K, SUM, AB, a, b) \
    WMMA_ROW("." #SUM "." #AB "." #AB "." #SUM, options, arch, M, N, K, SUM, AB, SUM, 8, a, b, 8)
#define WMMA_SHAPE(M, N, a16, b16, a8, b8) \
    F16_WMMA(M, N, f32, f32, 8, 8), F16_WMMA(M, N, f32, f16, 8, 4), \
    F16_WMMA(M, N, f16, f32, 4, 8), F16_WMMA(M, N, f16, f16, 4, 4), \
    WMMA("", 80, M, N, 16, f32, bf16, a16, b16), \
    WMMA("satfinite", 0, M, N, 16, s32, s8, a8, b8), WMMA("satfinite", 0, M, N, 16, s32, u8, a8, b8)

const bc_sim_opcode BC_SIM_VARIANT(bc_sim_mma_opcodes)[] = {
    MMA(80, 16,  4, f32, tf32, tf32, 4, 2, 1),
    MMA(80, 16,  8, f32, tf32, tf32, 4, 4, 2),
    MMA( 0, 16,  8, f32, f16,  f16,  4, 2, 1),
    MMA(80, 16, 16, f32, f16,  f16,  4, 4, 2),
    MMA( 0, 16,  8, f16, f16,  f16,  2, 2, 1),
    MMA(80, 16, 16, f16, f16,  f16,  2, 4, 2),
    MMA(80, 16,  8, f32, bf16, bf16, 4, 2, 1),
    MMA(80, 16, 16, f32, bf16, bf16, 4, 4, 2),
    EACH_PAIR(MMA, 89, 16, 16, f32, e4m3, e5m2, 4, 2, 1),
    EACH_PAIR(MMA, 89, 16, 32, f32, e4m3, e5m2, 4, 4, 2),
    EACH_PAIR(MMA, 89, 16, 16, f16, e4m3, e5m2, 2, 2, 1),
    EACH_PAIR(MMA, 89, 16, 32, f16, e4m3, e5m2, 2, 4, 2),
    EACH_PAIR(INTEGER_MMA,  0,  8, 16, s32, s8, u8, 2, 1, 1),
    EACH_PAIR(INTEGER_MMA, 80, 16, 16, s32, s8, u8, 4, 2, 1),
    EACH_PAIR(INTEGER_MMA, 80, 16, 32, s32, s8, u8, 4, 4, 2),
    F64_MMA(80,  8,  4, 2, 1, 1),
    F64_MMA(90, 16,  4, 4, 2, 1),
    F64_MMA(90, 16,  8, 4, 4, 2),
    F64_MMA(90, 16, 16, 4, 8, 4),
    VOLTA_MMA(f16, f16, 4, 4),
    VOLTA_MMA(f32, f16, 8, 4),
    VOLTA_MMA(f32, f32, 8, 8),

    WMMA_SHAPE(16, 16, 4, 4, 2, 2),
    WMMA_SHAPE(32,  8, 8, 2, 4, 1),
    WMMA_SHAPE( 8, 32, 2, 8, 1, 4),
    WMMA("", 80, 16, 16, 8, f32, tf32, 4, 4),
    ROW("wmma.mma.sync.aligned.m8n8k4.f64.f64.f64.f64", "2Ddd2d", "rn", run_mma, take_any_orders, 80,
        FORM(8, 4, f64, f64, f64, f64, 2, 1, 1, 2, 0)),
    {0},
};
/* clang-format on */
