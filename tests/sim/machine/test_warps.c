/* Lanes and warps together: divergence, shuffles, barriers, memory, and the tensor-core layouts. */
#include "sim/rig.h"

#include "base/text.h"

#include <string.h>

enum { THREADS = 96 };

static uint32_t poison(uint32_t thread) {
    (void)thread;
    return BC_SIM_POISON;
}

/* Runs the body on a buffer in which word i is i, and compares what each thread leaves in %r0. It runs with and without
 * the checks, which refuse to let poison out. */
static void check(const char *body, uint32_t (*expected)(uint32_t thread)) {
    bc_buffer text = {0};
    bc_buffer_format(&text, "%s bar.sync 0; st.global.u32 [%%mine], %%r0;", body);
    for (int run = 2; run < 2 * BC_RIG_SIMD_LEVELS; run++) {
        uint32_t words[4 * THREADS];
        for (uint32_t i = 0; i < 4 * THREADS; i++)
            words[i] = i;
        (run % 2 || expected == poison ? bc_rig_open_fast : bc_rig_open)("sm_90", bc_rig_simd[run / 2]);
        assert_cuda(bc_rig_run(text.data, (bc_rig_shape){1, THREADS, 16 * THREADS}, words, sizeof words));
        for (uint32_t thread = 0; thread < THREADS; thread++)
            assert_int_equal(words[thread], expected(thread));
    }
    bc_buffer_free(&text);
}

static uint32_t collatz_steps(uint32_t thread) {
    uint32_t steps = 0;
    for (uint32_t n = thread + 1; n != 1; n = n % 2 ? 3 * n + 1 : n / 2)
        steps++;
    return steps;
}

static uint32_t whole_warp(uint32_t thread) {
    (void)thread;
    return 0xFFFFFFFF;
}

static uint32_t by_case(uint32_t thread) {
    return (uint32_t[]){10, 21, 1}[thread % 3];
}

static void lanes_diverge_and_reconverge(void **state) {
    (void)state;
    /* The odd arm lies after the loop, where compilers put cold code. */
    const char *loop = "add.u32 %r1, %t, 1; mov.u32 %r0, 0;"
                       "top: setp.eq.u32 %p0, %r1, 1; @%p0 bra done;"
                       "and.b32 %r2, %r1, 1; setp.eq.u32 %p1, %r2, 1; @%p1 bra odd; shr.u32 %r1, %r1, 1;"
                       "next: add.u32 %r0, %r0, 1; bra top;"
                       "done: activemask.b32 %r3; bra end;"
                       "odd: mad.lo.u32 %r1, %r1, 3, 1; bra next; end:";
    check(loop, collatz_steps);
    bc_buffer text = {0};
    bc_buffer_format(&text, "%s mov.u32 %%r0, %%r3;", loop);
    check(text.data, whole_warp);
    bc_buffer_free(&text);
    check("rem.u32 %r1, %t, 3; mov.u32 %r0, 0; table: .branchtargets a, b, c; brx.idx %r1, table;"
          "a: mov.u32 %r0, 10; bra end; b: mov.u32 %r0, 20; c: add.u32 %r0, %r0, 1; end:",
          by_case);
}

static uint32_t down_in_eights(uint32_t thread) {
    return thread % 8 + 3 < 8 ? thread + 3 : 1000 + thread;
}

static uint32_t up_by_two(uint32_t thread) {
    return thread % 32 < 2 ? thread : thread - 2;
}

static uint32_t partner(uint32_t thread) {
    return thread ^ 5;
}

static uint32_t third_of_half(uint32_t thread) {
    return thread / 16 * 16 + 3;
}

static uint32_t ballot_below_40(uint32_t thread) {
    return thread < 32 ? 0xFFFFFFFF : thread < 64 ? 0xFF : 0;
}

static uint32_t votes_below_40(uint32_t thread) {
    return (uint32_t[]){7, 2, 4}[thread / 32];
}

static void lanes_shuffle_and_vote(void **state) {
    (void)state;
    check("shfl.sync.down.b32 %r0|%p0, %t, 3, 0x181F, -1; @!%p0 add.u32 %r0, %r0, 1000;", down_in_eights);
    check("shfl.sync.up.b32 %r0, %t, 2, 0, -1;", up_by_two);
    check("mov.u32 %r0, %t; shfl.sync.bfly.b32 %r0, %r0, 5, 31, -1;", partner);
    check("shfl.sync.idx.b32 %r0, %t, 3, 0x101F, -1;", third_of_half);
    check("shl.b32 %r1, 1, %laneid; shfl.sync.bfly.b32 %r0, %t, 1, 31, %r1;", poison);
    check("setp.lt.u32 %p0, %t, 40; vote.sync.ballot.b32 %r0, %p0, -1;", ballot_below_40);
    check("setp.lt.u32 %p0, %t, 40; vote.sync.all.pred %p1, %p0, -1; vote.sync.any.pred %p2, %p0, -1;"
          "vote.sync.uni.pred %p3, %p0, -1; selp.u32 %r0, 1, 0, %p1; @%p2 add.u32 %r0, %r0, 2;"
          "@%p3 add.u32 %r0, %r0, 4;",
          votes_below_40);
}

static uint32_t same_third(uint32_t thread) {
    return 0x49249249u << thread % 32 % 3;
}

static uint32_t sum_of_half(uint32_t thread) {
    return thread / 16 * 256 + 120;
}

static uint32_t leads(uint32_t thread) {
    return thread % 32 == 0;
}

static uint32_t neighbours_square_or_double(uint32_t thread) {
    return thread % 2 ? 2 * (thread ^ 1) : (thread ^ 1) * (thread ^ 1);
}

static uint32_t block_votes(uint32_t thread) {
    (void)thread;
    return 40 + 1000;
}

static void lanes_match_reduce_and_meet(void **state) {
    (void)state;
    check("rem.u32 %r1, %laneid, 3; match.any.sync.b32 %r0, %r1, -1;", same_third);
    check("match.all.sync.b64 %r0|%p0, %data, -1; match.all.sync.b32 %r1|%p1, %t, -1; @!%p0 trap; @%p1 trap;"
          "add.u32 %r0, %r0, %r1;",
          whole_warp);
    check("and.b32 %r1, %t, 16; shl.b32 %r1, 0xFFFF, %r1; redux.sync.add.u32 %r0, %t, %r1;", sum_of_half);
    check("sub.s32 %r1, %laneid, 1; redux.sync.min.s32 %r0, %r1, -1;", whole_warp);
    check("elect.sync %r1|%p0, -1; selp.u32 %r0, 1, %r1, %p0;", leads);
    check("and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra even;"
          "mul.lo.u32 %r2, %t, %t; shfl.sync.bfly.b32 %r0, %r2, 1, 31, -1; bra end;"
          "even: add.u32 %r3, %t, %t; shfl.sync.bfly.b32 %r4, %r3, 1, 31, -1; mov.u32 %r0, %r4; end:",
          neighbours_square_or_double);
    check("setp.lt.u32 %p0, %t, 40; bar.red.popc.u32 %r0, 0, %p0; barrier.red.or.pred %p1, 1, 96, %p0;"
          "bar.red.and.pred %p2, 0, %p0; @%p1 add.u32 %r0, %r0, 1000; @%p2 trap;",
          block_votes);
}

static uint32_t reversed(uint32_t thread) {
    return THREADS - 1 - thread;
}

static void barriers_order_shared_memory(void **state) {
    (void)state;
    check("mov.u32 %r1, tile; mad.lo.u32 %r2, %t, 4, %r1; st.shared.u32 [%r2], %t; bar.sync 0;"
          "mad.lo.s32 %r2, %t, -4, %r1; ld.shared.u32 %r0, [%r2+380];",
          reversed);
    /* Odd and even lanes meet at different instructions. */
    check("mov.u32 %r1, tile; mad.lo.u32 %r2, %t, 4, %r1; xor.b32 %r3, %r2, 20; and.b32 %r4, %t, 1;"
          "setp.eq.u32 %p0, %r4, 0; @%p0 bra even;"
          "st.shared.u32 [%r2], %t; bar.warp.sync -1; ld.shared.u32 %r0, [%r3]; bra end;"
          "even: st.shared.u32 [%r2], %t; bar.warp.sync -1; ld.shared.u32 %r0, [%r3]; end:",
          partner);
}

static uint32_t itself(uint32_t thread) {
    return thread;
}

static uint32_t last_of_four(uint32_t thread) {
    return 4 * thread + 3;
}

static uint32_t as_signed_byte(uint32_t thread) {
    return (uint32_t)(int8_t)(4 * thread);
}

static void every_space_is_reachable(void **state) {
    (void)state;
    check("mad.wide.u32 %d0, %t, 16, %data; ld.global.nc.v4.u32 {%r1, %r2, %r3, %r4}, [%d0];"
          "mad.lo.u32 %r5, %t, 16, dynamic; st.shared.v4.u32 [%r5], {%r4, %r3, %r2, %r1};"
          "cvt.u64.u32 %d1, %r5; cvta.shared.u64 %d1, %d1; ld.v2.u64 {%d2, %d3}, [%d1]; cvt.u32.u64 %r0, %d2;",
          last_of_four);
    check(".local .align 4 .b8 stack[16]; mov.u64 %d0, stack; and.b32 %r1, %t, 3; mad.wide.u32 %d0, %r1, 4, %d0;"
          "st.local.u32 [%d0], %t; bar.sync 0; cvta.local.u64 %d1, %d0; ld.u32 %r0, [%d1];",
          itself);
    check("mad.wide.u32 %d0, %t, 16, %data; ld.global.s8 %r0, [%d0];", as_signed_byte);
}

static void fresh_memory_and_registers_are_poison(void **state) {
    (void)state;
    check("ld.shared.u32 %r0, [tile+8];", poison);
    check(".local .u32 cell; ld.local.u32 %r0, [cell];", poison);
    check("mov.u32 %r0, %r7;", poison);
}

#define COPY_MINE "mad.lo.u32 %r1, %t, 16, dynamic; mad.wide.u32 %d0, %t, 16, %data; st.shared.u32 [%r1+12], 5;"

static uint32_t cut_short(uint32_t thread) {
    return thread % 17 <= 12 ? 0 : thread % 17 == 13 ? last_of_four(thread) & 0xFF : last_of_four(thread);
}

static void async_copies_arrive_only_at_their_wait(void **state) {
    (void)state;
    check(COPY_MINE "cp.async.cg.shared.global [%r1], [%d0], 16; cp.async.commit_group; cp.async.wait_group 1;"
                    "bar.sync 0; ld.shared.u32 %r0, [%r1+12];",
          poison);
    check(COPY_MINE "cp.async.cg.shared.global [%r1], [%d0], 16; cp.async.wait_group 0; ld.shared.u32 %r0, [%r1+12];",
          poison);
    check(COPY_MINE "cp.async.cg.shared.global [%r1], [%d0], 16; cp.async.commit_group; cp.async.commit_group;"
                    "cp.async.wait_group 1; ld.shared.u32 %r0, [%r1+12];",
          last_of_four);
    check(COPY_MINE "rem.u32 %r2, %t, 17; cp.async.ca.shared.global [%r1], [%d0], 16, %r2; cp.async.wait_all;"
                    "ld.shared.u32 %r0, [%r1+12];",
          cut_short);
    /* Groups belong to threads: the first lanes wait, and reuse their bytes, before the others wait. */
    check(COPY_MINE "cp.async.ca.shared.global [%r1], [%d0+12], 4; setp.lt.u32 %p0, %t, 7; @%p0 cp.async.wait_all;"
                    "@%p0 ld.shared.u32 %r0, [%r1]; @%p0 st.shared.u32 [%r1], 0; cp.async.wait_all;"
                    "ld.shared.u32 %r2, [%r1]; selp.u32 %r0, %r0, 0, %p0; add.u32 %r0, %r0, %r2;",
          last_of_four);
}

static void atomics_count_across_blocks(void **state) {
    (void)state;
    bc_rig_open(NULL, NULL);
    cuSimSetThreads(3);
    uint32_t words[6] = {0};
    assert_cuda(
        bc_rig_run("atom.global.add.u32 %r0, [%data], 1; red.global.max.u32 [%data+4], %r0; membar.gl;"
                   "atom.inc.u32 %r1, [%data+8], 6; neg.s32 %r2, %t; red.min.s32 [%data+12], %r2;"
                   "atom.cas.b32 %r3, [%data+16], 0, 9; setp.eq.u32 %p0, %r3, 0; @%p0 red.add.u32 [%data+20], 1;",
                   (bc_rig_shape){.blocks = 200, .threads = 50}, words, sizeof words));
    assert_memory_equal(words, ((uint32_t[]){10000, 9999, 10000 % 7, -9999u, 9, 1}), sizeof words);
    cuSimSetThreads(1);
}

/* Thirty-two lanes each apply the instruction to the first word, which then holds `result`. */
static void check_atomic(const char *instruction, uint32_t start, uint32_t result) {
    uint32_t words[4] = {start};
    assert_cuda(bc_rig_run(instruction, (bc_rig_shape){0}, words, sizeof words));
    assert_int_equal(words[0], result);
}

static void float_atomics_round_each_sum(void **state) {
    (void)state;
    bc_rig_open("sm_90", NULL);
    check_atomic("red.global.add.f32 [%data], 0f3F000000;", 0x3F800000, 0x41880000); /* 1 + 32 * 0.5 */
    check_atomic("red.add.f32 [%data], 0f3F800000;", 0x4B800000, 0x4B800000);        /* 2^24 + 1 rounds back */
    check_atomic("red.add.f64 [%data], 0d3CB0000000000000; red.add.f64 [%data], 0d3FA0000000000000;", 0, 32);
    check_atomic("mov.b32 %r0, 0x3C004000; red.add.noftz.f16x2 [%data], %r0;", 0x68000000, 0x68005400);
    check_atomic("mov.b16 %h0, 0x3F80; atom.add.noftz.bf16 %h1, [%data+2], %h0;", 7, 0x42000007);
    check_atomic("red.global.add.v2.f32 [%data], {0f3F800000, 0f40000000}; bar.sync 0; ld.u32 %r0, [%data+4];"
                 "setp.ne.u32 %p0, %r0, 0x42800000; @%p0 trap;",
                 0, 0x42000000);
    check_atomic("cvt.u16.u32 %h0, %t; add.u16 %h1, %h0, 1; atom.cas.b16 %h2, [%data], %h0, %h1;", 0x70000, 0x70020);
    /* Subnormals are flushed in global memory, and kept in shared. */
    check_atomic("red.add.f32 [%data], 0f00000001;", 5, 0);
    check_atomic("st.shared.u32 [tile], 5; bar.sync 0; red.shared.add.f32 [tile], 0f00000001; bar.sync 0;"
                 "ld.shared.u32 %r0, [tile]; st.u32 [%data], %r0;",
                 0, 37);
}

static void atomics_repeat_whatever_the_thread_count(void **state) {
    (void)state;
    enum { COUNT = 50 * 64 };
    static uint32_t words[2][COUNT + 1];
    for (int run = 0; run < 2; run++) {
        bc_rig_open_fast(NULL, NULL);
        cuSimSetThreads(1 + 3 * run);
        assert_cuda(bc_rig_run("cvt.rn.f32.u32 %r0, %t; sqrt.rn.f32 %r0, %r0; atom.add.f32 %r1, [%data], %r0;"
                               "st.u32 [%mine+4], %r1;",
                               (bc_rig_shape){.blocks = 50, .threads = 64}, words[run], sizeof words[run]));
    }
    assert_int_not_equal(words[0][0], 0);
    assert_memory_equal(words[0], words[1], sizeof words[0]);
}

/* Element (row, column) of matrix i is 64 i + 8 row + column. Lane 8 i + r points at row 7 - r. */
static void check_ldmatrix(const char *instruction, int count, bool transposed) {
    uint16_t elements[256];
    for (int i = 0; i < 256; i++)
        elements[i] = (uint16_t)i;
    bc_buffer body = {0};
    bc_buffer_format(&body, "%s %s, [%%r5]; st.global.v4.u32 [%%d0], {%%r0, %%r1, %%r2, %%r3};",
                     "mad.wide.u32 %d0, %t, 16, %data; ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%d0];"
                     "mad.lo.u32 %r4, %t, 16, tile; st.shared.v4.u32 [%r4], {%r0, %r1, %r2, %r3}; bar.warp.sync -1;"
                     "xor.b32 %r5, %r4, 112;",
                     instruction);
    assert_cuda(bc_rig_run(body.data, (bc_rig_shape){0}, elements, sizeof elements));
    bc_buffer_free(&body);
    for (int lane = 0; lane < 32; lane++) {
        for (int i = 0; i < 2 * count; i++) {
            int g = lane / 4, k = 2 * (lane % 4) + i % 2, row = transposed ? k : g, column = transposed ? g : k;
            assert_int_equal(elements[8 * lane + i], 64 * (i / 2) + 8 * (7 - row) + column);
        }
    }
}

static void ldmatrix_deals_rows_to_lanes(void **state) {
    (void)state;
    for (int level = 1; level < BC_RIG_SIMD_LEVELS; level++) {
        bc_rig_open(NULL, bc_rig_simd[level]);
        check_ldmatrix("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}", 1, false);
        check_ldmatrix("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r0, %r1}", 2, true);
        check_ldmatrix("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}", 4, false);
        check_ldmatrix("ldmatrix.sync.aligned.x4.trans.m8n8.shared.b16 {%r0, %r1, %r2, %r3}", 4, true);
    }
}

/* Whole numbers, so that every sum is exact. */
static float a_at(int row, int k) {
    return (float)(row * 8 + k - 50);
}

static float b_at(int k, int column) {
    return (float)((k * 8 + column) * 37 % 101 - 40);
}

static float c_at(int row, int column) {
    return (float)(1000 * row - 7 * column);
}

/* Sets the 13 bits that a tensor core does not read. */
static float dirty(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    bits |= 0x1FFF;
    memcpy(&value, &bits, sizeof bits);
    return value;
}

static void mma_multiplies_truncated_fragments(void **state) {
    (void)state;
    for (int level = 1; level < BC_RIG_SIMD_LEVELS; level++) {
        struct {
            float a[4], c[4], b[4];
        } lanes[32] = {0};
        for (int lane = 0; lane < 32; lane++) {
            for (int i = 0, g = lane / 4, t = lane % 4; i < 4; i++) {
                lanes[lane].a[i] = dirty(a_at(g + i % 2 * 8, t + i / 2 * 4));
                lanes[lane].b[i % 2] = dirty(b_at(t + i % 2 * 4, g));
                lanes[lane].c[i] = c_at(g + i / 2 * 8, 2 * t + i % 2);
            }
        }
        bc_rig_open(NULL, bc_rig_simd[level]);
        assert_cuda(bc_rig_run("mad.wide.u32 %d0, %t, 48, %data; ld.v4.b32 {%r0, %r1, %r2, %r3}, [%d0];"
                               "ld.v4.b32 {%r4, %r5, %r6, %r7}, [%d0+16]; ld.v2.b32 {%r8, %r9}, [%d0+32];"
                               "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%r4, %r5, %r6, %r7},"
                               "{%r0, %r1, %r2, %r3}, {%r8, %r9}, {%r4, %r5, %r6, %r7};"
                               "st.v4.b32 [%d0+16], {%r4, %r5, %r6, %r7};",
                               (bc_rig_shape){0}, lanes, sizeof lanes));
        for (int row = 0; row < 16; row++) {
            for (int column = 0; column < 8; column++) {
                double sum = c_at(row, column);
                for (int k = 0; k < 8; k++)
                    sum += (double)a_at(row, k) * b_at(k, column);
                assert_near(lanes[row % 8 * 4 + column / 2].c[row / 8 * 2 + column % 2], sum, 0);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lanes_diverge_and_reconverge),
        cmocka_unit_test(lanes_shuffle_and_vote),
        cmocka_unit_test(lanes_match_reduce_and_meet),
        cmocka_unit_test(barriers_order_shared_memory),
        cmocka_unit_test(every_space_is_reachable),
        cmocka_unit_test(fresh_memory_and_registers_are_poison),
        cmocka_unit_test(async_copies_arrive_only_at_their_wait),
        cmocka_unit_test(atomics_count_across_blocks),
        cmocka_unit_test(float_atomics_round_each_sum),
        cmocka_unit_test(atomics_repeat_whatever_the_thread_count),
        cmocka_unit_test(ldmatrix_deals_rows_to_lanes),
        cmocka_unit_test(mma_multiplies_truncated_fragments),
    };
    return cmocka_run_group_tests(tests, NULL, bc_rig_close);
}
