/*
 * Unit tests with Check that register themselves, so that there is no list to keep.
 *
 * Each test runs in a process of its own, and starts in the project's top folder.
 */
#pragma once

#include <check.h>
#include <string.h>

#include "core/error.h"

struct unit_test {
	TTest test;
	int rounds;
	struct unit_test *next;
};

void unit_register(struct unit_test *test);

/* A test that runs @rounds times, with `row` counting from 0: suits a table of examples. */
#define TEST_ROWS(name, rounds)                                                               \
	static void test_##name(int row);                                                     \
	__attribute__((constructor)) static void register_##name(void)                        \
	{                                                                                     \
		static struct unit_test entry = { { #name, test_##name, __FILE__, __LINE__ }, \
						  rounds };                                   \
		unit_register(&entry);                                                        \
	}                                                                                     \
	static void test_##name(int row)

#define TEST(name) TEST_ROWS(name, 1)

/* Fails with the error's message unless @call succeeds. */
#define assert_ok(call)                                                   \
	do {                                                              \
		struct error *failure_ = (call);                          \
		if (failure_)                                             \
			ck_abort_msg("%s: %s", #call, failure_->message); \
	} while (0)

/* Fails unless @call fails with a message that holds @words. */
#define assert_fails(call, words)                                                      \
	do {                                                                           \
		struct error *failure_ = (call);                                       \
		ck_assert_msg(failure_, "%s succeeded", #call);                        \
		ck_assert_msg(strstr(failure_->message, words), "\"%s\" lacks \"%s\"", \
			      failure_->message, words);                               \
		error_free(failure_);                                                  \
	} while (0)
