#include "support/testing.h"

#include <float.h>

#include "base/file.h"
#include "base/processor.h"
#include "base/random.h"
#include "base/system.h"
#include "base/text.h"
#include "base/thread.h"

static void numbers_parse_whole_or_not_at_all(void **state) {
    (void)state;
    double real = 0;
    int64_t integer = 0;
    assert_true(bc_parse_real("-1.5e-3", &real));
    assert_near(real, -0.0015, 0);
    const char *refused[] = {"", "0,001", "1.2.3", "nan", "inf", "0x10", "1e999", " 1", "-", "."};
    for (int i = 0; i < BC_COUNT(refused); i++)
        assert_false(bc_parse_real(refused[i], &real));
    assert_true(bc_parse_integer("-42", &integer));
    assert_int_equal(integer, -42);
    assert_false(bc_parse_integer("99999999999999999999", &integer));
    assert_false(bc_parse_integer("4.0", &integer));
}

static void phrases_read_well(void **state) {
    (void)state;
    assert_string_equal(bc_count_text(1234567).text, "1,234,567");
    assert_string_equal(bc_count_text(-123).text, "-123");
    assert_string_equal(bc_bytes_text(1023).text, "1023 bytes");
    assert_string_equal(bc_bytes_text(3 << 19).text, "1.5 MiB");
    assert_string_equal(bc_dims_text((int64_t[]){28, 28, 1}, 3).text, "[28, 28, 1]");
}

static void patterns_match(void **state) {
    (void)state;
    assert_true(bc_matches("*.bias", "conv2d.bias"));
    assert_true(bc_matches("a*b*", "aXbXb"));
    assert_false(bc_matches("*.bias", "conv2d.bias2"));
}

static const char *suggest(const char *typed) {
    const char *known[] = {"filters", "kernel_size", "strides", "units", "epochs"};
    bc_suggestion suggestion = {.typed = typed};
    for (int i = 0; i < BC_COUNT(known); i++)
        bc_suggest(&suggestion, known[i]);
    return suggestion.best ? suggestion.best : "nothing";
}

static void only_near_words_are_suggested(void **state) {
    (void)state;
    assert_string_equal(suggest("fitlers"), "filters");
    assert_string_equal(suggest("kernel"), "kernel_size");
    assert_string_equal(suggest("EPOCH"), "epochs");
    assert_string_equal(suggest("momentum"), "nothing");
}

static void an_abandoned_write_leaves_the_old_file(void **state) {
    (void)state;
    bc_error err;
    const char *path = bc_scratch_text("kept.txt", "old");
    bc_file_writer *writer = NULL;
    assert_ok(bc_file_begin(path, &writer, &err), &err);
    assert_ok(bc_file_append(writer, "newer", 5, &err), &err);
    bc_file_abandon(writer);
    bc_mapping mapping;
    assert_ok(bc_file_map(path, &mapping, &err), &err);
    assert_int_equal(mapping.size, 3);
    assert_memory_equal(mapping.bytes, "old", 3);
    bc_file_unmap(&mapping);
    assert_fails(bc_file_map(bc_scratch_path("kpet.txt"), &mapping, &err), &err, BC_ERR_INPUT, "mean 'kept.txt'");
}

static void neighbouring_streams_are_uniform_and_unrelated(void **state) {
    (void)state;
    enum { DRAWS = 100000 };
    bc_random_key root = bc_random_seed(0, BC_RANDOM_DROPOUT);
    bc_random_key first = bc_random_split(root, 0), second = bc_random_split(root, 1);
    double mean = 0, variance = 0, across = 0, along = 0;
    for (uint32_t i = 0; i < DRAWS; i++) {
        double value = bc_random_uniform(first, i) - 0.5;
        mean += value / DRAWS;
        variance += value * value / DRAWS;
        across += value * (bc_random_uniform(second, i) - 0.5) / DRAWS;
        along += value * (bc_random_uniform(first, i + 1) - 0.5) / DRAWS;
    }
    /* About four standard errors each. */
    assert_near(mean, 0, 0.004);
    assert_near(variance, 1.0 / 12, 0.001);
    assert_near(across, 0, 0.001);
    assert_near(along, 0, 0.001);
}

static void denormals_flush_and_come_back(void **state) {
    (void)state;
    volatile float smallest = FLT_MIN;
    bc_float_mode mode = bc_flush_denormals(true);
    volatile float flushed = smallest / 2;
    bc_restore_float_mode(mode);
    assert_true(flushed == 0);
    assert_true(smallest / 2 > 0);
}

enum { MOST_WORKERS = 9, ROUNDS = 200 };

typedef struct {
    int round_of[MOST_WORKERS], mistakes[MOST_WORKERS];
} relay;

/* Now and then one worker is late enough for the others to fall asleep. */
static void keep_in_step(void *context, bc_worker worker) {
    relay *shared = context;
    for (int round = 1; round <= ROUNDS; round++) {
        double until = bc_seconds() + (round % 50 == worker.index ? 0.002 : 0);
        while (bc_seconds() < until)
            continue;
        shared->round_of[worker.index] = round;
        bc_barrier();
        for (int other = 0; other < worker.count; other++)
            shared->mistakes[worker.index] += shared->round_of[other] != round;
        bc_barrier();
    }
}

static void barriers_hold_teams_of_changing_size(void **state) {
    (void)state;
    const int sizes[] = {1, 2, MOST_WORKERS, 3, 1, 5};
    for (int i = 0; i < BC_COUNT(sizes); i++) {
        relay shared = {0};
        bc_parallel(sizes[i], keep_in_step, &shared);
        for (int worker = 0; worker < MOST_WORKERS; worker++) {
            assert_int_equal(shared.round_of[worker], worker < sizes[i] ? ROUNDS : 0);
            assert_int_equal(shared.mistakes[worker], 0);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_parse_whole_or_not_at_all),
        cmocka_unit_test(phrases_read_well),
        cmocka_unit_test(patterns_match),
        cmocka_unit_test(only_near_words_are_suggested),
        cmocka_unit_test(an_abandoned_write_leaves_the_old_file),
        cmocka_unit_test(neighbouring_streams_are_uniform_and_unrelated),
        cmocka_unit_test(denormals_flush_and_come_back),
        cmocka_unit_test(barriers_hold_teams_of_changing_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
