/* What NVIDIA's kernels cannot show about the tensor cores: the last bits of sums, and the mistakes that are caught. */
#include "base/random.h"
#include "base/system.h"
#include "base/text.h"
#include "sim/rig.h"
#include "support/formats.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *text; /* on A in %r0-3, B in %r4-5, and C and D in %r8-11 */
    bc_format factor, sum;
    int k;
} instruction;

#define MMA(k, types, sums, a, b) "mma.sync.aligned.m16n8k" #k ".row.col." types " " sums ", " a ", " b ", " sums ";"
#define FOUR_SUMS "{%r8, %r9, %r10, %r11}"
#define LONG(k, types) MMA(k, types, FOUR_SUMS, "{%r0, %r1, %r2, %r3}", "{%r4, %r5}")
#define SHORT(k, types, sums) MMA(k, types, sums, "{%r0, %r1}", "{%r4}")

static const instruction tf32 = {LONG(8, "f32.tf32.tf32.f32"), BC_FORMAT_TF32, BC_FORMAT_F32, 8},
                         short_tf32 = {SHORT(4, "f32.tf32.tf32.f32", FOUR_SUMS), BC_FORMAT_TF32, BC_FORMAT_F32, 4},
                         f16 = {LONG(16, "f32.f16.f16.f32"), BC_FORMAT_F16, BC_FORMAT_F32, 16},
                         short_f16 = {SHORT(8, "f32.f16.f16.f32", FOUR_SUMS), BC_FORMAT_F16, BC_FORMAT_F32, 8},
                         bf16 = {LONG(16, "f32.bf16.bf16.f32"), BC_FORMAT_BF16, BC_FORMAT_F32, 16},
                         f16_sums = {SHORT(8, "f16.f16.f16.f16", "{%r8, %r9}"), BC_FORMAT_F16, BC_FORMAT_F16, 8},
                         e4m3 = {LONG(32, "f32.e4m3.e4m3.f32"), BC_FORMAT_E4M3, BC_FORMAT_F32, 32},
                         e5m2 = {SHORT(16, "f16.e5m2.e5m2.f16", "{%r8, %r9}"), BC_FORMAT_E5M2, BC_FORMAT_F16, 16},
                         s8 = {LONG(32, "s32.s8.s8.s32"), BC_FORMAT_S8, BC_FORMAT_S32, 32},
                         saturating_s8 = {LONG(32, "satfinite.s32.s8.s8.s32"), BC_FORMAT_S8, BC_FORMAT_S32, 32};

typedef struct {
    uint32_t a[4], b[4], sums[4];
} lane;

static void open_card(const char *arch, const char *simd, const char *checks) {
    assert_true(bc_set_environment("BARECUDA_SIM_CHECKS", checks));
    bc_rig_open(arch, simd);
}

/* Each warp has its own 32 lanes. */
static void run(const instruction *mma, lane *lanes, uint32_t warps) {
    char body[512];
    (void)snprintf(body, sizeof body, "%s%s%s",
                   "mad.wide.u32 %d0, %t, 48, %data; ld.v4.b32 {%r0, %r1, %r2, %r3}, [%d0];"
                   "ld.v2.b32 {%r4, %r5}, [%d0+16]; ld.v4.b32 " FOUR_SUMS ", [%d0+32];",
                   mma->text, "st.v4.b32 [%d0+32], " FOUR_SUMS ";");
    assert_cuda(bc_rig_run(body, (bc_rig_shape){.blocks = warps}, lanes, sizeof(lane[32]) * warps));
}

/* `count` products of the same two factors. */
typedef struct {
    int count;
    double a, b;
} products;

typedef struct {
    const char *why, *arch;
    const instruction *mma;
    double c;
    products terms[3]; /* along k; the rest are zero */
    double d;
} sum;

/* clang-format off */
static const sum sums[] = {
    {"the sum is cut toward zero",           "sm_86",  &f16,       1,      {{3, 0x1p-12, 0x1p-12}},  1 + 0x1p-23},
    {"a negative one too",                   "sm_86",  &bf16,      -1,     {{3, -0x1p-12, 0x1p-12}}, -1 - 0x1p-23},
    {"Turing has one extra bit",             "sm_75",  &short_f16, 1,      {{2, 0x1p-12, 0x1p-12}, {6, 0x1p-12, 0x1p-13}}, 1 + 0x1p-23},
    {"Ampere has one",                       "sm_80",  &f16,       1,      {{16, 0x1p-12, 0x1p-13}}, 1},
    {"Hopper has two",                       "sm_90",  &f16,       1,      {{16, 0x1p-12, 0x1p-13}}, 1 + 0x1p-21},
    {"and not three",                        "sm_120", &f16,       1,      {{16, 0x1p-13, 0x1p-13}}, 1},
    {"a product is cut toward zero",         "sm_86",  &f16,       1,      {{8, -0x1p-12, 0x1p-13}}, 1},
    {"C is cut like a product",              "sm_86",  &f16,       0x1p-25, {{1, 1, 1}, {1, -1, 1}}, 0},
    {"Ampere adds 8 halves at once",         "sm_86",  &f16,       1,      {{7, 0, 0}, {2, 0x1p-12, 0x1p-12}}, 1},
    {"Hopper adds 16",                       "sm_90",  &f16,       1,      {{7, 0, 0}, {2, 0x1p-12, 0x1p-12}}, 1 + 0x1p-23},
    {"Ampere adds 4 of tf32",                "sm_86",  &tf32,      1,      {{3, 0, 0}, {2, 0x1p-12, 0x1p-12}}, 1},
    {"Hopper adds 8",                        "sm_90",  &tf32,      1,      {{3, 0, 0}, {2, 0x1p-12, 0x1p-12}}, 1 + 0x1p-23},
    {"a product's carry is not aligned to",  "sm_86",  &f16,       0x1p-24, {{1, 1.5, 1.5}, {1, -1.5, 1.5}}, 0x1p-24},
    {"a product with zero is not either",    "sm_86",  &f16,       0x1p-40, {{1, 0, 4096}},          0x1p-40},
    {"the largest products fit",             "sm_90",  &f16,       1.75,   {{16, 2 - 0x1p-10, 2 - 0x1p-10}}, 65.6875 + 0x1p-16},
    {"whole numbers below 2^24 are exact",   "sm_86",  &f16,       16777201, {{14, 1, 1}},           16777215},
    {"tf32 drops 13 bits",                   "sm_86",  &tf32,      0,      {{1, 2 - 0x1p-23, 1}},    2 - 0x1p-10},
    {"subnormal factors count",              "sm_86",  &f16,       0,      {{2, 0x1p-24, 0x1p-24}},  0x1p-47},
    {"and subnormal sums",                   "sm_86",  &bf16,      0x1p-149, {{1, 0x1p-70, 0x1p-70}}, 0x1p-140 + 0x1p-149},
    {"products may pass f32's range",        "sm_86",  &bf16,      0,      {{1, 0x1p70, 0x1p70}, {1, -0x1p70, 0x1p70}}, 0},
    {"sums that do are infinite",            "sm_86",  &bf16,      0,      {{1, -0x1p64, 0x1p64}},   -INFINITY},
    {"f16 sums round to nearest",            "sm_75",  &f16_sums,  2048,   {{3, 1, 1}},              2052},
    {"and to even",                          "sm_75",  &f16_sums,  2048,   {{1, 1, 1}},              2048},
    {"and overflow",                         "sm_86",  &f16_sums,  65504,  {{1, 4, 4}},              INFINITY},
    {"Ada keeps 13 bits of fp8 sums",        "sm_89",  &e4m3,      16384,  {{8, 1, 1}, {1, 1, 2}},   16386},
    {"Blackwell keeps them all",             "sm_120", &e4m3,      16384,  {{8, 1, 1}, {1, 1, 2}},   16394},
    {"e4m3 has no infinity",                 "sm_89",  &e4m3,      0,      {{1, 448, 1}},            448},
    {"fp8 sums may be f16",                  "sm_89",  &e5m2,      1,      {{16, 1.75, -3}},         -83},
    {"integers wrap",                        "sm_86",  &s8,        INT32_MAX, {{1, 1, 1}},           INT32_MIN},
    {"unless they saturate",                 "sm_86",  &saturating_s8, INT32_MIN + 9, {{32, -128, 127}}, INT32_MIN},
};
/* clang-format on */

/* Row 0 of A and column 0 of B lie in lanes 0 to 3, in the order of k. */
static double first_sum(const sum *s) {
    lane lanes[32] = {0};
    bc_format format = s->mma->factor == BC_FORMAT_TF32 ? BC_FORMAT_F32 : s->mma->factor;
    size_t per_word = 4 / bc_format_bytes(format), k = 0;
    for (const products *p = s->terms; p < s->terms + BC_COUNT(s->terms); p++) {
        for (int i = 0; i < p->count; i++, k++) {
            size_t word = k / per_word;
            bc_format_put(format, &lanes[word % 4].a[word / 4 * 2], k % per_word, p->a);
            bc_format_put(format, &lanes[word % 4].b[word / 4], k % per_word, p->b);
        }
    }
    bc_format_put(s->mma->sum, lanes[0].sums, 0, s->c);
    run(s->mma, lanes, 1);
    return bc_format_get(s->mma->sum, lanes[0].sums, 0);
}

static void sums_lose_bits_as_on_a_card(void **state) {
    (void)state;
    for (const sum *s = sums; s < sums + BC_COUNT(sums); s++) {
        open_card(s->arch, NULL, "all");
        double d = first_sum(s);
        if (d != s->d)
            fail_msg("%s: wanted %a, got %a", s->why, s->d, d);
    }
}

static void fast_sums_are_plain_f32(void **state) {
    (void)state;
    open_card("sm_86", NULL, "fast");
    assert_near(first_sum(&(sum){.mma = &f16, .c = 1, .terms = {{1, 0x3p-12, 0x1p-12}}}), 1 + 0x1p-22, 0);
    assert_near(first_sum(&(sum){.mma = &tf32, .terms = {{1, 2 - 0x1p-23, 1}}}), 2 - 0x1p-10, 0);
}

enum { WARPS = 400 };

static double random_value(bc_format format, uint32_t *counter, int lowest, int spread) {
    uint32_t bits = bc_scramble(++*counter), more = bc_scramble(~*counter);
    double value = ldexp(bits % 2 ? 1 : -1, lowest + (int)(more % (uint32_t)spread)) * (1 + ldexp(bits >> 8, -24));
    return more >> 29 ? bc_format_round(format, value) : 0;
}

/* The warps cover each format's range, with narrow and wide spreads, and C from far below the products to far above. */
static void fill(const instruction *mma, lane *lanes) {
    uint32_t counter = 0;
    for (int warp = 0; warp < WARPS; warp++) {
        int spread = 1 + warp % 13, lowest = mma->factor == BC_FORMAT_F16 ? warp % 29 - 27 : warp % 131 - 75;
        int c_lowest = 2 * lowest + warp % 59 - 28;
        for (lane *l = lanes + 32 * warp; l < lanes + 32 * (warp + 1); l++) {
            for (size_t i = 0; i < sizeof l->a / bc_format_bytes(mma->factor); i++) {
                bc_format_put(mma->factor, l->a, i, random_value(mma->factor, &counter, lowest, spread));
                bc_format_put(mma->factor, l->b, i, random_value(mma->factor, &counter, lowest, spread));
            }
            for (size_t i = 0; i < 4; i++)
                bc_format_put(BC_FORMAT_F32, l->sums, i,
                              random_value(BC_FORMAT_F32, &counter, c_lowest < 110 ? c_lowest : 110, spread));
        }
    }
}

/* With every check on, a NaN in C makes the simulator compute that whole instruction by its plain code. */
static void expect_same_bits(const instruction *mma, const char *arch, const char *checks) {
    static lane expected[32 * WARPS], got[32 * WARPS];
    fill(mma, expected);
    for (size_t warp = 0; warp < WARPS; warp++)
        expected[32 * warp].sums[0] = 0xFFC00001;
    open_card(arch, "portable", checks);
    run(mma, expected, WARPS);
    for (int level = 1; level < BC_RIG_SIMD_LEVELS; level++) {
        fill(mma, got);
        open_card(arch, bc_rig_simd[level], checks);
        run(mma, got, WARPS);
        for (size_t warp = 0; warp < WARPS; warp++)
            got[32 * warp].sums[0] = 0x7FFFFFFF;
        assert_memory_equal(got, expected, sizeof got);
    }
}

static void every_vector_unit_gives_the_same_bits(void **state) {
    (void)state;
    const instruction *forms[] = {&tf32, &short_tf32, &f16, &short_f16, &bf16};
    for (int i = 0; i < BC_COUNT(forms); i++) {
        expect_same_bits(forms[i], "sm_86", "all");
        expect_same_bits(forms[i], "sm_90", "all");
        expect_same_bits(forms[i], "sm_86", "fast");
    }
}

static void infinity_times_zero_spoils_only_its_row(void **state) {
    (void)state;
    const char *modes[] = {"all", "fast"};
    for (int i = 0; i < BC_COUNT(modes); i++) {
        lane lanes[32] = {{.a = {0x7C00}, .b = {0x3C00}}};
        open_card("sm_86", NULL, modes[i]);
        run(&f16, lanes, 1);
        assert_memory_equal(lanes[0].sums, ((uint32_t[]){0x7F800000, 0x7FFFFFFF, 0, 0}), sizeof lanes[0].sums);
    }
}

static void movmatrix_transposes(void **state) {
    (void)state;
    uint16_t matrix[64];
    for (int i = 0; i < 64; i++)
        matrix[i] = (uint16_t)i;
    open_card("sm_75", NULL, "all");
    assert_cuda(bc_rig_run("ld.b32 %r0, [%mine]; movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r0; st.b32 [%mine], %r0;",
                           (bc_rig_shape){0}, matrix, sizeof matrix));
    for (int i = 0; i < 64; i++)
        assert_int_equal(matrix[i], i % 8 * 8 + i / 8);
}

#define EIGHT "{%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}"

/* The offsets are those of the loads in the machine code that ptxas 13.0 makes for sm_80. */
static void wmma_fragments_are_a_cards(void **state) {
    (void)state;
    static const struct {
        const char *load;
        uint32_t per_group, per_place, offsets[8]; /* in words, in a matrix with 32 words to a line */
    } layouts[] = {
        {"a.sync.aligned.row.m16n16k16.f16 " EIGHT ", [%data], 64", 32, 1, {0, 256, 4, 260, 0, 256, 4, 260}},
        {"a.sync.aligned.row.m32n8k16.f16 " EIGHT ", [%data], 64", 32, 1, {0, 256, 4, 260, 512, 768, 516, 772}},
        {"b.sync.aligned.col.m16n16k16.f16 " EIGHT ", [%data], 64", 32, 1, {0, 4, 256, 260, 0, 4, 256, 260}},
        {"c.sync.aligned.row.m16n16k16.f32 " EIGHT ", [%data], 32", 32, 2, {0, 1, 256, 257, 8, 9, 264, 265}},
        {"c.sync.aligned.row.m32n8k16.f32 " EIGHT ", [%data], 32", 32, 2, {0, 1, 256, 257, 512, 513, 768, 769}},
        {"c.sync.aligned.row.m8n32k16.f32 " EIGHT ", [%data], 32", 1, 64, {0, 32, 8, 40, 16, 48, 24, 56}},
    };
    open_card("sm_80", NULL, "all");
    for (int i = 0; i < BC_COUNT(layouts); i++) {
        uint32_t words[1024 + 32 * 8];
        for (int j = 0; j < BC_COUNT(words); j++)
            words[j] = (uint32_t)j;
        char body[512];
        (void)snprintf(body, sizeof body, "wmma.load.%s; %s", layouts[i].load,
                       "mad.wide.u32 %d0, %t, 32, %data; st.v4.b32 [%d0+4096], {%r0, %r1, %r2, %r3};"
                       "st.v4.b32 [%d0+4112], {%r4, %r5, %r6, %r7};");
        assert_cuda(bc_rig_run(body, (bc_rig_shape){0}, words, sizeof words));
        for (uint32_t j = 0; j < 32 * 8; j++)
            assert_int_equal(words[1024 + j], j / 32 * layouts[i].per_group + j / 8 % 4 * layouts[i].per_place +
                                                  layouts[i].offsets[j % 8]);
    }
}

/* A and B are all twos, and C is a matrix of f16 that counts. */
static void wmma_converts_its_sums(void **state) {
    (void)state;
    struct {
        uint16_t c[256], narrowed[256];
        float widened[256];
    } data = {0};
    for (size_t i = 0; i < 256; i++)
        bc_format_put(BC_FORMAT_F16, data.c, i, (double)i);
    open_card("sm_75", NULL, "all");
#define TWOS "{%r9, %r9, %r9, %r9, %r9, %r9, %r9, %r9}"
#define HALVES "{%r10, %r11, %r12, %r13}"
    assert_cuda(bc_rig_run("mov.b32 %r9, 0x40004000; wmma.load.c.sync.aligned.row.m16n16k16.f16 " HALVES ", [%data];"
                           "wmma.mma.sync.aligned.row.col.m16n16k16.f32.f16 " EIGHT "," TWOS "," TWOS "," HALVES ";"
                           "wmma.store.d.sync.aligned.row.m16n16k16.f32 [%data+1024], " EIGHT ";"
                           "wmma.mma.sync.aligned.row.col.m16n16k16.f16.f32 " HALVES "," TWOS "," TWOS "," EIGHT ";"
                           "wmma.store.d.sync.aligned.row.m16n16k16.f16 [%data+512], " HALVES ";",
                           (bc_rig_shape){0}, &data, sizeof data));
    for (size_t i = 0; i < 256; i++) {
        assert_near(data.widened[i], (double)i + 64, 0);
        assert_near(bc_format_get(BC_FORMAT_F16, data.narrowed, i), (double)i + 128, 0);
    }
}

static void mistakes_are_caught(void **state) {
    (void)state;
#define LOAD_C(rest) "wmma.load.c.sync.aligned.row.m16n16k16.f32 " EIGHT ", " rest ";"
#define LDMATRIX(space, address) "ldmatrix.sync.aligned.m8n8.x1" space ".b16 {%r0}, [" address "];"
#define FILL_TILE                                                                                                      \
    "mov.u32 %r1, tile; mad.lo.u32 %r1, %t, 16, %r1; st.shared.v4.b32 [%r1], {%t, %t, %t, %t}; bar.sync 0;"
#define SPOIL_UNUSED_ROWS "setp.ge.u32 %p0, %t, 8; @%p0 add.u32 %r1, %r1, 4096;"
    static const struct {
        const char *arch, *body;
        CUresult code;
        const char *message;
    } cases[] = {
        {"sm_86", LOAD_C("[%data], 20"), BC_SIM_OK, ""},
        {"sm_86", LOAD_C("[%data], 18"), BC_SIM_MISALIGNED_ADDRESS, "stride of 72 bytes"},
        {"sm_86", LOAD_C("[%data+8], 20"), BC_SIM_MISALIGNED_ADDRESS, "misaligned matrix"},
        {"sm_86", LOAD_C("[%data], 36"), BC_SIM_ILLEGAL_ADDRESS, "past the end"},
        {"sm_86", LOAD_C("[%mine], 20"), BC_SIM_ILLEGAL_INSTRUCTION, "the same address"},
        {"sm_86", LOAD_C("[%data], %t"), BC_SIM_ILLEGAL_INSTRUCTION, "the same stride"},
        {"sm_86", "setp.eq.u32 %p0, %t, 5; @%p0 exit;" LOAD_C("[%data], 20"), BC_SIM_ILLEGAL_INSTRUCTION, "missing"},
        {"sm_86", FILL_TILE "cvt.u64.u32 %d0, %r1; cvta.shared.u64 %d0, %d0;" LDMATRIX("", "%d0"), BC_SIM_OK, ""},
        {"sm_86", LDMATRIX("", "%data"), BC_SIM_INVALID_ADDRESS_SPACE, "shared memory"},
        {"sm_86", FILL_TILE SPOIL_UNUSED_ROWS LDMATRIX(".shared::cta", "%r1"), BC_SIM_OK, ""},
        {"sm_75", FILL_TILE SPOIL_UNUSED_ROWS LDMATRIX(".shared", "%r1"), BC_SIM_ILLEGAL_ADDRESS, "thread (8, 0, 0)"},
        {"sm_75", LONG(16, "f32.f16.f16.f32"), BC_SIM_INVALID_PTX, "needs sm_80"},
        {"sm_86", LONG(32, "f32.e4m3.e4m3.f32"), BC_SIM_INVALID_PTX, "needs sm_89"},
        {"sm_89", "stmatrix.sync.aligned.m8n8.x1.shared.b16 [tile], {%t};", BC_SIM_INVALID_PTX, "needs sm_90"},
        {"sm_86", "mma.sync.aligned.m16n8k8.col.row.f16.f16.f16.f16 {%r0, %r1}, {%t, %t}, {%t}, {%t, %t};",
         BC_SIM_INVALID_PTX, "only as .row.col"},
    };
    for (int i = 0; i < BC_COUNT(cases); i++) {
        uint32_t words[512] = {0};
        open_card(cases[i].arch, NULL, "all");
        assert_cuda_fails(bc_rig_run(cases[i].body, (bc_rig_shape){0}, words, sizeof words), cases[i].code,
                          cases[i].message);
    }
}

static void wmma_is_checked_like_any_access(void **state) {
    (void)state;
#define STORE_D(address) "wmma.store.d.sync.aligned.row.m16n16k16.f32 [" address "], " EIGHT ";"
#define THROUGH_TILE(between)                                                                                          \
    LOAD_C("[%data]")                                                                                                  \
    "setp.lt.u32 %p0, %t, 32; @%p0 " STORE_D("tile") between "@!%p0 " LOAD_C("[tile]") "@!%p0 " STORE_D("%data+1024")
    const bc_rig_shape two_warps = {.threads = 64};
    uint32_t words[512] = {0};
    open_card("sm_86", NULL, "all");
    assert_cuda(bc_rig_run(THROUGH_TILE("bar.sync 0;"), two_warps, words, sizeof words));
    assert_cuda_fails(bc_rig_run(THROUGH_TILE(""), two_warps, words, sizeof words), BC_SIM_LAUNCH_FAILED, "race");
    open_card("sm_86", NULL, "all");
    assert_cuda_fails(bc_rig_run(LOAD_C("[tile]") STORE_D("%data"), (bc_rig_shape){0}, words, sizeof words),
                      BC_SIM_LAUNCH_FAILED, "wr");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_lose_bits_as_on_a_card),
        cmocka_unit_test(fast_sums_are_plain_f32),
        cmocka_unit_test(every_vector_unit_gives_the_same_bits),
        cmocka_unit_test(infinity_times_zero_spoils_only_its_row),
        cmocka_unit_test(movmatrix_transposes),
        cmocka_unit_test(wmma_fragments_are_a_cards),
        cmocka_unit_test(wmma_converts_its_sums),
        cmocka_unit_test(mistakes_are_caught),
        cmocka_unit_test(wmma_is_checked_like_any_access),
    };
    return cmocka_run_group_tests(tests, NULL, bc_rig_close);
}
