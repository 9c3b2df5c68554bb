/* What single instructions compute: against values worked out from the PTX manual, and fast against general. */
#include "sim/rig.h"

#include "base/processor.h"
#include "base/text.h"

#include <fenv.h>
#include <inttypes.h>
#include <string.h>

/* One thread's data. The inputs arrive in %d1-3, their low words in %r1-3, and the result leaves in %d0 or %r0. */
typedef struct {
    uint64_t in[3], out;
} record;

static void run(const char *code, record *records, uint32_t count) {
    bc_buffer body = {0};
    bc_buffer_format(&body, "%s %s; %s",
                     "mad.wide.u32 %d7, %t, 32, %data; ld.v2.u64 {%d1, %d2}, [%d7]; ld.u64 %d3, [%d7+16];"
                     "cvt.u32.u64 %r1, %d1; cvt.u32.u64 %r2, %d2; cvt.u32.u64 %r3, %d3; cvt.u16.u32 %h1, %r1;"
                     "cvt.u16.u32 %h2, %r2; setp.ne.u32 %p1, %r1, 0; setp.ne.u32 %p2, %r2, 0;"
                     "mov.u64 %d0, 0; mov.u32 %r0, 0; mov.pred %p0, 0; rem.u32 %r9, %t, 3; setp.ne.u32 %p3, %r9, 0;",
                     code, "@%p0 mov.u32 %r0, 1; cvt.u64.u32 %d6, %r0; or.b64 %d0, %d0, %d6; st.u64 [%d7+24], %d0;");
    bc_rig_shape shape = {.blocks = (count + 31) / 32, .threads = count < 32 ? count : 32};
    assert_cuda(bc_rig_run(body.data, shape, records, count * sizeof *records));
    bc_buffer_free(&body);
}

#define ONE 0x3F800000
#define MINUS(n) (-(uint64_t)(n))

static const struct {
    const char *code;
    record values;
} cases[] = {
    {"add.s32 %r0, %r1, %r2", {{0x7FFFFFFF, 1}, 0x80000000}},
    {"add.sat.s32 %r0, %r1, %r2", {{0x7FFFFFFF, 1}, 0x7FFFFFFF}},
    {"sub.sat.s32 %r0, %r1, %r2", {{0x80000000, 1}, 0x80000000}},
    {"add.s64 %d0, %d1, -1", {{0x100000000}, 0xFFFFFFFF}},
    {"add.s16 %h0, %h1, %h2; cvt.u32.u16 %r0, %h0", {{0xFFFF, 2}, 1}},
    {"mul.hi.s32 %r0, %r1, %r2", {{MINUS(2), 3}, 0xFFFFFFFF}},
    {"mul.hi.u32 %r0, %r1, %r2", {{MINUS(2), 3}, 2}},
    {"mul.hi.u64 %d0, %d1, %d2", {{MINUS(1), MINUS(1)}, MINUS(2)}},
    {"mul.hi.s64 %d0, %d1, %d2", {{MINUS(1), 5}, MINUS(1)}},
    {"mul.wide.s16 %r0, %h1, %h2", {{0xFFFF, 3}, 0xFFFFFFFD}},
    {"mul.wide.s32 %d0, %r1, %r2", {{MINUS(2), 3}, MINUS(6)}},
    {"mad.wide.u32 %d0, %r1, %r2, %d3", {{0x80000000, 4, 1}, 0x200000001}},
    {"div.s32 %r0, %r1, %r2", {{MINUS(7), 2}, 0xFFFFFFFD}},
    {"rem.s32 %r0, %r1, %r2", {{MINUS(7), 2}, 0xFFFFFFFF}},
    {"div.s64 %d0, %d1, %d2", {{0x8000000000000000, MINUS(1)}, 0x8000000000000000}},
    {"rem.u64 %d0, %d1, %d2", {{MINUS(1), 10}, 5}},
    {"abs.s32 %r0, %r1", {{MINUS(5)}, 5}},
    {"min.s32 %r0, %r1, %r2", {{MINUS(5), 1}, 0xFFFFFFFB}},
    {"min.u64 %d0, %d1, %d2", {{MINUS(5), 1}, 1}},
    {"shl.b32 %r0, %r1, %r2", {{1, 32}, 0}},
    {"shr.s32 %r0, %r1, %r2", {{0x80000000, 99}, 0xFFFFFFFF}},
    {"shr.u16 %h0, %h1, 4; cvt.u32.u16 %r0, %h0", {{0x1F000}, 0xF00}},
    {"shf.l.wrap.b32 %r0, %r1, %r2, 36", {{0xA0000000, 0x12345678}, 0x2345678A}},
    {"shf.r.clamp.b32 %r0, %r1, %r2, 36", {{1, 2}, 2}},
    {"bfe.u32 %r0, %r1, 4, 8", {{0xABCD}, 0xBC}},
    {"bfe.s32 %r0, %r1, 4, 8", {{0xABCD}, 0xFFFFFFBC}},
    {"bfe.s32 %r0, %r1, 28, 8", {{0x80000000}, 0xFFFFFFF8}},
    {"bfi.b32 %r0, %r1, %r2, 8, 4", {{0xFF, 0x1011}, 0x1F11}},
    {"prmt.b32 %r0, %r1, %r2, 0xB740U", {{0x83020100, 0x17161514}, 0xFF171400}},
    {"lop3.b32 %r0, %r1, %r2, %r3, 0xCA", {{0xF0, 0xCC, 0xAA}, 0xCA}},
    {"clz.b32 %r0, %r1", {{0}, 32}},
    {"clz.b64 %r0, %d1", {{5}, 61}},
    {"popc.b64 %r0, %d1", {{0xF000000000000001}, 5}},
    {"bfind.s32 %r0, %r1", {{0xFFFFFFF0}, 3}},
    {"bfind.shiftamt.u32 %r0, %r1", {{1}, 31}},
    {"brev.b32 %r0, %r1", {{3}, 0xC0000000}},
    {"mov.b64 %d0, {%r1, %r2}", {{1, 2}, 0x200000001}},
    {"mov.b64 {_, %r0}, %d1", {{0x700000001}, 7}},
    {"mov.b32 {%h0, %h3}, %r1; mov.b32 %r0, {%h3, %h0}", {{0x11112222}, 0x22221111}},

    {"add.f32 %r0, %r1, %r2", {{ONE, 0x33800000}, ONE}}, /* 1 + 2^-24 is a tie */
    {"add.rp.f32 %r0, %r1, %r2", {{ONE, 1}, ONE + 1}},
    {"sub.rz.f32 %r0, %r1, %r2", {{ONE, 1}, ONE - 1}},
    {"add.f32 %r0, %r1, %r2", {{1, 2}, 3}},
    {"add.ftz.f32 %r0, %r1, %r2", {{1, 2}, 0}},
    {"mul.ftz.f32 %r0, %r1, 0f3F000000", {{0x80800000}, 0x80000000}},
    {"add.sat.f32 %r0, %r1, %r1", {{ONE}, ONE}},
    {"sub.f32 %r0, %r1, %r1", {{0x7F800000}, 0x7FFFFFFF}},
    {"fma.rn.f32 %r0, %r1, %r1, %r2", {{ONE + 1, 0xBF800002}, 0x28800000}}, /* only the 2^-46 of the square is left */
    {"fma.rm.f32 %r0, %r1, %r1, %r2", {{ONE, 0x80000001}, ONE - 1}},
    {"div.rn.f32 %r0, %r1, 3.0", {{ONE}, 0x3EAAAAAB}},
    {"div.full.f32 %r0, %r1, 3.0", {{ONE}, 0x3EAAAAAA}},
    {"div.approx.f32 %r0, %r1, %r1", {{0x7F000000}, 0}},
    {"sqrt.rn.f32 %r0, %r1", {{0x40000000}, 0x3FB504F3}},
    {"rsqrt.approx.f32 %r0, %r1", {{0x40800000}, 0x3F000000}},
    {"ex2.approx.ftz.f32 %r0, %r1", {{0x40400000}, 0x41000000}},
    {"lg2.approx.f32 %r0, %r1", {{0x41000000}, 0x40400000}},
    {"tanh.approx.f32 %r0, %r1", {{ONE}, 0x3F42F000}},
    {"max.f32 %r0, %r1, %r2", {{0x7FC00000, ONE}, ONE}},
    {"max.NaN.f32 %r0, %r1, %r2", {{0x7FC00000, ONE}, 0x7FFFFFFF}},
    {"min.f32 %r0, %r1, %r2", {{0, 0x80000000}, 0x80000000}},
    {"copysign.f32 %r0, %r1, %r2", {{0x80000000, ONE}, 0xBF800000}},
    {"mul.f64 %d0, %d1, 0d4008000000000000", {{0x3FE0000000000000}, 0x3FF8000000000000}},
    {"div.rp.f64 %d0, %d1, 3.0", {{0x3FF0000000000000}, 0x3FD5555555555556}},

    {"cvt.s32.s8 %r0, %r1", {{0x180}, 0xFFFFFF80}},
    {"cvt.s64.s32 %d0, %r1", {{0x80000000}, 0xFFFFFFFF80000000}},
    {"cvt.sat.u8.s32 %r0, %r1", {{300}, 255}},
    {"cvt.sat.s16.s32 %r0, %r1", {{MINUS(70000)}, 0xFFFF8000}},
    {"cvt.rn.f32.u32 %r0, %r1", {{0xFFFFFFFF}, 0x4F800000}},
    {"cvt.rz.f32.u32 %r0, %r1", {{0xFFFFFFFF}, 0x4F7FFFFF}},
    {"cvt.rn.f32.s64 %r0, %d1", {{0x1000001000000001}, 0x5D800001}}, /* just above a tie */
    {"cvt.rni.s32.f32 %r0, %r1", {{0x40200000}, 2}},
    {"cvt.rmi.s32.f32 %r0, %r1", {{0xBF000000}, 0xFFFFFFFF}},
    {"cvt.rzi.s32.f32 %r0, %r1", {{0x7F000000}, 0x7FFFFFFF}},
    {"cvt.rzi.u32.f32 %r0, %r1", {{0xBF800000}, 0}},
    {"cvt.rzi.s32.f32 %r0, %r1", {{0x7FC00000}, 0}},
    {"cvt.rpi.f32.f32 %r0, %r1", {{0x3F000000}, ONE}},
    {"cvt.sat.f32.f32 %r0, %r1", {{0x7FC00000}, 0}},
    {"cvt.f64.f32 %d0, %r1", {{ONE}, 0x3FF0000000000000}},
    {"cvt.rz.f32.f64 %r0, %d1", {{0x3FD5555555555555}, 0x3EAAAAAA}},
    {"cvt.rna.tf32.f32 %r0, %r1", {{ONE + 0x1000}, ONE + 0x2000}},
    {"cvt.rna.tf32.f32 %r0, %r1", {{ONE + 0xFFF}, ONE}},
    {"cvt.rna.tf32.f32 %r0, %r1", {{0x7FFFFFFF}, 0x7FFFE000}},
    {"cvt.rn.f16x2.f32 %r0, %r1, %r2", {{ONE, 0x477FF000}, 0x3C007C00}}, /* 65520 overflows */
    {"cvt.rz.f16x2.f32 %r0, %r1, %r2", {{0x33800000, 0xCF000000}, 0x0001FBFF}},
    {"cvt.rn.bf16x2.f32 %r0, %r1, %r2", {{0x3F818000, 0x3F808000}, 0x3F823F80}},
    {"cvt.f32.f16 %r0, %h1", {{0x8001}, 0xB3800000}},

    {"setp.lt.s32 %p0, %r1, %r2", {{MINUS(1), 0}, 1}},
    {"setp.lo.u32 %p0, %r1, %r2", {{MINUS(1), 0}, 0}},
    {"setp.ne.f32 %p0, %r1, %r2", {{0x7FC00000, 0}, 0}},
    {"setp.geu.f32 %p0, %r1, %r2", {{0x7FC00000, 0}, 1}},
    {"setp.eq.ftz.f32 %p0, %r1, %r2", {{1, 0x80000000}, 1}},
    {"setp.gt.and.s64 %p0, %d1, 0, !%p2", {{1, 1}, 0}},
    {"set.lt.f32.s32 %r0, %r1, %r2", {{1, 2}, ONE}},
    {"set.eq.u32.f32 %r0, %r1, %r2", {{0, 0x80000000}, 0xFFFFFFFF}},
    {"selp.b64 %d0, %d3, 7, %p1", {{1, 0, 0x500000000}, 0x500000000}},
    {"testp.finite.f32 %p0, %r1", {{0x7F800000}, 0}},
    {"testp.subnormal.f32 %p0, %r1", {{0x807FFFFF}, 1}},
    {"testp.normal.f64 %p0, %d1", {{0}, 1}},
    {"setp.lt.and.u32 %p2|%p0, %r1, %r2, %p1", {{2, 1}, 1}},
    {"setp.lt.f16x2 %p2|%p0, %r1, %r2", {{0x3C004000, 0x40003C00}, 1}},
    {"set.gt.u32.f16x2 %r0, %r1, %r2", {{0x3C004000, 0x40003C00}, 0x0000FFFF}},
    {"set.ltu.bf16x2.bf16x2 %r0, %r1, %r2", {{0x7FFF4000, 0x3F80}, 0x3F800000}},
    {"slct.u32.f32 %r0, %r1, %r2, %r3", {{1, 2, 0x80000000}, 1}},
    {"slct.u32.s32 %r0, %r1, %r2, %r3", {{1, 2, 0x80000000}, 2}},

    {"add.cc.u32 %r4, %r1, %r2; addc.u32 %r0, 5, 0", {{0xFFFFFFFF, 1}, 6}},
    {"sub.cc.u64 %d4, %d1, %d2; subc.cc.u64 %d4, 0, 0; subc.u64 %d0, 5, 0", {{1, 2}, 4}},
    {"mad.lo.cc.u32 %r4, %r1, %r2, %r3; madc.hi.u32 %r0, %r1, %r2, 0", {{0xFFFFFFFF, 2, 2}, 2}},
    {"mad.hi.sat.s32 %r0, %r1, %r1, %r1", {{0x7FFFFFFF}, 0x7FFFFFFF}},
    {"mul24.lo.s32 %r0, %r1, %r2", {{0x01FFFFFF, 3}, 0xFFFFFFFD}},
    {"mad24.hi.u32 %r0, %r1, %r2, 1", {{0xFF800000, 0x800000}, 0x40000001}},
    {"sad.s32 %r0, %r1, %r2, 10", {{MINUS(2), 3}, 15}},
    {"max.relu.s32 %r0, %r1, %r2", {{MINUS(2), MINUS(3)}, 0}},
    {"min.s16x2 %r0, %r1, %r2", {{0xFFFF0005, 0x00010003}, 0xFFFF0003}},
    {"cnot.b32 %r0, %r1", {{0}, 1}},
    {"bmsk.clamp.b32 %r0, 28, 40", {{0}, 0xF0000000}},
    {"bmsk.wrap.b32 %r0, 33, 2", {{0}, 6}},
    {"szext.wrap.s32 %r0, %r1, 4", {{0x78}, 0xFFFFFFF8}},
    {"szext.clamp.u32 %r0, %r1, 99", {{0x80000001}, 0x80000001}},
    {"fns.b32 %r0, %r1, 2, 2", {{0xAA}, 5}},
    {"fns.b32 %r0, %r1, 2, -1", {{0xAA}, 1}},
    {"fns.b32 %r0, %r1, 2, 0", {{0xAA}, 0xFFFFFFFF}},
    {"prmt.b32.f4e %r0, %r1, %r2, 1", {{0x33221100, 0x77665544}, 0x44332211}},
    {"prmt.b32.b4e %r0, %r1, %r2, 1", {{0x33221100, 0x77665544}, 0x66770011}},
    {"dp4a.s32.u32 %r0, %r1, %r2, 1000", {{0xFF000002, 0xFF000003}, 1000 - 255 + 6}},
    {"dp2a.hi.u32.s32 %r0, %r1, %r2, 100", {{0x00020003, 0xFF050000}, 100 + 15 - 2}},
    {"vadd4.u32.u32.u32.sat %r0, %r1, %r2, %r3", {{0xF0010203, 0x20010101}, 0xFF020304}},
    {"vabsdiff2.s32.s32.s32.add %r0, %r1, %r2, %r3", {{0xFFFF0001, 0x00020005, 10}, 17}},
    {"vset4.s32.s32.lt %r0, %r1, %r2, %r3", {{0x80000100, 0x00000001}, 0x01000001}},
    {"vshr.u32.u32.u32.clamp.add %r0, %r1, %r2, %r3", {{0x80, 4, 1}, 9}},

    {"rcp.approx.f32 %r0, %r1", {{0x3FFFFFFF}, 0x3F000001}},
    {"rcp.approx.ftz.f64 %d0, %d1", {{0x4008000000000001}, 0x3FD5555500000000}},
    {"max.xorsign.abs.f32 %r0, %r1, %r2", {{0xBF800000, 0x40000000}, 0xC0000000}},
    {"min.f32 %r0, %r1, %r2, %r3", {{ONE + 2, ONE + 1, ONE}, ONE}},
    {"add.f32x2 %d0, %d1, %d1", {{0x3F80000040000000}, 0x4000000040800000}},
    {"add.f16x2 %r0, %r1, %r2", {{0x3C017BFF, 0x10007BFF}, 0x3C027C00}}, /* a tie, and an overflow */
    {"add.ftz.f16x2 %r0, %r1, %r1", {{0x03FF0400}, 0x00000800}},
    {"mul.sat.f16x2 %r0, %r1, %r2", {{0x4000BC00, 0x40003C00}, 0x3C000000}},
    {"fma.rn.relu.f16x2 %r0, %r1, %r1, %r2", {{0x40004000, 0xC5003C00}, 0x00004500}},
    {"fma.rn.bf16x2 %r0, %r1, %r2, %r3", {{0x3F883F88, 0x3F883F88, 0x00018001}, 0x3F913F90}}, /* a tie, just tipped */
    {"max.bf16x2 %r0, %r1, %r2", {{0x7FFF8000, 0x3F800000}, 0x3F800000}},
    {"ex2.approx.f16x2 %r0, %r1", {{0x4200BC00}, 0x48003800}},
    {"cvt.rn.relu.satfinite.f16x2.f32 %r0, %r1, %r2", {{0x7F800000, 0xBF800000}, 0x7BFF0000}},
    {"cvt.rn.bf16.u64 %r0, %d1", {{0x8080000000000001}, 0x5F01}},
    {"cvt.rn.tf32.f32 %r0, %r1", {{ONE + 0x1000}, ONE}},
    {"cvt.rna.satfinite.tf32.f32 %r0, %r1", {{0x7F7FFFFF}, 0x7F7FE000}},
    {"cvt.rn.satfinite.e4m3x2.f32 %r0, %r1, %r2", {{0x44000000, 0xBB000000}, 0x7E81}}, /* 512, and -2^-9 */
    {"cvt.rn.satfinite.e5m2x2.f16x2 %r0, %r1", {{0x7C003D80}, 0x7B3E}},
    {"cvt.rn.f16x2.e4m3x2 %r0, %h1", {{0x7F7E}, 0x7FFF5F00}},
    {"cvt.pack.sat.u8.s32.b32 %r0, %r1, %r2, %r3", {{300, MINUS(1), 0x1234}, 0x1234FF00}},
    {"cvt.f64.f32 %d0, %r1", {{0x7FFFFFFF}, 0x7FF8000000000000}},

    {"mov.u32 %r0, (0xF0 & 0xCC) | 1 << 2 * 4", {{0}, 0x1C0}},
    {"mov.f32 %r0, 2.5e-1", {{0}, 0x3E800000}},
    {"add .s32 %r0, %r1, ~0", {{5}, 4}},
    {"{ .reg .v2 .b32 v; mov.b64 v, %d1; sub.s32 %r0, v.y, v.x; }", {{0x700000002}, 5}},
    {"{ .reg .b128 q; ld.b128 q, [%d7]; mov.b128 {_, %d0}, q; }", {{1, 2}, 2}},
    {"cvta.shared.u64 %d4, tile; isspacep.shared %p0, %d4", {{0}, 1}},
    {"cvta.shared.u64 %d4, tile; isspacep.global %p0, %d4", {{0}, 0}},
};

static void check_cases(void) {
    for (int i = 0; i < BC_COUNT(cases); i++) {
        record got = cases[i].values;
        got.out = ~got.out;
        run(cases[i].code, &got, 1);
        if (got.out != cases[i].values.out)
            fail_msg("%s gave 0x%" PRIx64 ", not 0x%" PRIx64, cases[i].code, got.out, cases[i].values.out);
    }
}

static void instructions_follow_the_manual(void **state) {
    (void)state;
    for (int level = 0; level < BC_RIG_SIMD_LEVELS; level++) {
        bc_rig_open("sm_120", bc_rig_simd[level]);
        check_cases();
    }
}

static void the_callers_float_mode_is_ignored_and_kept(void **state) {
    (void)state;
    bc_rig_open("sm_120", NULL);
    bc_float_mode mode = bc_flush_denormals(true);
    fesetround(FE_UPWARD);
    check_cases();
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    bc_restore_float_mode(mode);
}

/* Each group of opcodes shares its operands. */
static const struct {
    const char *opcodes, *operands;
} shortcuts[] = {
    {"mov.b32 neg.s32 not.b32 clz.b32 neg.f32 abs.f32 rcp.rn.f32 sqrt.rn.f32 sqrt.rp.f32 cvt.u32.s32 cvt.rn.f32.s32 "
     "cvt.rn.f32.u32 cvt.rna.tf32.f32",
     "%r0, %r1"},
    {"add.s32 sub.s32 mul.lo.s32 mul.hi.u32 mul.hi.s32 div.u32 div.s32 rem.u32 rem.s32 min.u32 max.u32 min.s32 max.s32 "
     "and.b32 or.b32 xor.b32 shl.b32 shr.u32 shr.s32 add.f32 add.rz.f32 sub.f32 sub.rm.f32 mul.f32 mul.rp.f32 "
     "div.rn.f32 min.f32 max.f32",
     "%r0, %r1, %r2"},
    {"mad.lo.s32 fma.rn.f32 fma.rm.f32", "%r0, %r1, %r2, %r3"},
    {"mov.b64 cvta.to.global.u64", "%d0, %d1"},
    {"add.s64 sub.s64 and.b64 or.b64 xor.b64 mul.lo.s64", "%d0, %d1, %d2"},
    {"mad.lo.s64", "%d0, %d1, %d2, %d3"},
    {"mul.wide.u32 mul.wide.s32", "%d0, %r1, %r2"},
    {"shl.b64 shr.u64", "%d0, %d1, %r2"},
    {"cvt.u64.u32 cvt.s64.s32 cvt.u64.s32", "%d0, %r1"},
    {"cvt.u32.u64", "%r0, %d1"},
    {"setp.lt.u32 setp.ge.s32 setp.ne.s32 setp.le.f32 setp.gtu.f32 setp.ne.f32 setp.nan.f32", "%p0, %r1, %r2"},
    {"setp.lt.u64 setp.ge.s64 setp.eq.s64", "%p0, %d1, %d2"},
    {"selp.b32", "%r0, %r1, %r3, %p2"},
    {"selp.b64", "%d0, %d1, %d3, !%p2"},
    {"and.pred or.pred xor.pred", "%p0, %p1, !%p2"},
    {"mov.pred not.pred", "%p0, %p1"},
    {"abs.s32 cvt.u32.u8 cvt.u32.u16 cvt.u16.u32 cvt.s32.s16 cvt.sat.f32.f32 cvt.rzi.s32.f32 cvt.f32.f16 cvt.f32.bf16 "
     "cvt.rn.f16.f32 cvt.rn.bf16.f32",
     "%r0, %r1"},
    {"add.ftz.f32 sub.ftz.f32 mul.ftz.f32 min.ftz.f32 max.ftz.f32 add.f16 mul.f16 add.f16x2 mul.f16x2 cvt.rn.f16x2.f32 "
     "cvt.rn.bf16x2.f32 shr.u16 mul.wide.u16",
     "%r0, %r1, %r2"},
    {"fma.rn.ftz.f32 fma.rn.f16 fma.rn.f16x2 shf.l.wrap.b32 shf.r.wrap.b32 bfe.u32 prmt.b32", "%r0, %r1, %r2, %r3"},
    {"add.cc.u32", "%r4, %r1, %r2; addc.cc.u32 %r5, %r3, %r2; addc.u32 %r6, %r4, 0; mov.b64 %d0, {%r5, %r6}"},
    {"mad.lo.cc.u32", "%r4, %r1, %r2, %r3; madc.hi.u32 %r5, %r1, %r2, 7; mov.b64 %d0, {%r4, %r5}"},
    {"mad.lo.cc.s32", "%r4, %r1, %r2, %r3; madc.hi.s32 %r5, %r1, %r2, 7; mov.b64 %d0, {%r4, %r5}"},
    {"bfi.b32", "%r0, %r3, %t, %r1, %r2"},
    {"lop3.b32", "%r0, %r1, %r2, %r3, %t"},
    {"add.s16 sub.s16 mul.lo.s16 and.b16 or.b16 xor.b16 shl.b16", "%h0, %h1, %r2; @%p3 cvt.u32.u16 %r0, %h0"},
    {"setp.lt.u16 setp.ge.s16 setp.eq.ftz.f32", "%p0, %r1, %r2"},
    {"add.f64 sub.rz.f64 mul.f64", "%d0, %d1, %d2"},
    {"fma.rn.f64", "%d0, %d1, %d2, %d3"},
    {"mad.wide.u32 mad.wide.s32", "%d0, %r1, %r2, %d3"},
    {"shr.s64", "%d0, %d1, %r2"},
    {"cvta.shared.u64 cvta.to.shared.u64", "%d0, %d1"},
    {"mov.b32", "%r0, {%h1, %h2}"},
    {"mov.b32", "{%h1, %h2}, %r3; mov.b32 %r0, {%h2, %h1}"},
    {"mov.b64", "{%r1, %r2}, %d3; mov.b64 %d0, {%r2, %r1}"},
};

static const uint32_t edges[] = {0,          1,          2,          7,          31,         32,         63,
                                 64,         0x007FFFFF, 0x00800000, 0x3F7FFFFF, ONE,        0x4B000001, 0x7F7FFFFF,
                                 0x7F800000, 0x7FC00001, 0x7FFFFFFF, 0x80000000, 0x80000001, 0xBF801000, 0xC2F6E979,
                                 0xFF800000, 0xFFFFFFF9, 0xFFFFFFFF, 0x33000001, 0x387FE000, 0x3C017BFF, 0x477FF000,
                                 0x4F000000, 0x7C00BE01, 0x83FF1000, 0x0001FC00};
enum { EDGES = BC_COUNT(edges), PAIRS = EDGES * EDGES };

static void run_on_all_pairs(const char *simd, const char *code, record *records) {
    for (int i = 0; i < PAIRS; i++) {
        records[i].in[0] = (uint64_t)edges[i * 7 % EDGES] << 32 | edges[i / EDGES];
        records[i].in[1] = (uint64_t)edges[i % 2 ? i * 7 % EDGES : i % 19] << 32 | edges[i % EDGES];
        records[i].in[2] = (uint64_t)edges[i % 17] << 32 | edges[i % 29];
    }
    bc_rig_open(NULL, simd);
    run(code, records, PAIRS);
}

static void compare_levels(const char *code) {
    static record general[PAIRS], fast[PAIRS];
    run_on_all_pairs("off", code, general);
    for (int level = 1; level < BC_RIG_SIMD_LEVELS; level++) {
        run_on_all_pairs(bc_rig_simd[level], code, fast);
        for (int i = 0; i < PAIRS; i++)
            if (fast[i].out != general[i].out)
                fail_msg("%s on 0x%" PRIx64 ", 0x%" PRIx64 ": %s gave 0x%" PRIx64 ", not 0x%" PRIx64, code,
                         fast[i].in[0], fast[i].in[1], bc_rig_simd[level], fast[i].out, general[i].out);
    }
}

static void shortcuts_match_the_general_formulas(void **state) {
    (void)state;
    for (int i = 0; i < BC_COUNT(shortcuts); i++) {
        for (const char *opcode = shortcuts[i].opcodes; *opcode;) {
            int length = (int)strcspn(opcode, " ");
            bc_buffer guarded = {0};
            bc_buffer_format(&guarded, "@%%p3 %.*s %s", length, opcode, shortcuts[i].operands);
            compare_levels(guarded.data);
            compare_levels(guarded.data + strlen("@%p3 "));
            bc_buffer_free(&guarded);
            opcode += length + (opcode[length] == ' ');
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(instructions_follow_the_manual),
        cmocka_unit_test(the_callers_float_mode_is_ignored_and_kept),
        cmocka_unit_test(shortcuts_match_the_general_formulas),
    };
    cuSimSetThreads(1);
    return cmocka_run_group_tests(tests, NULL, bc_rig_close);
}
