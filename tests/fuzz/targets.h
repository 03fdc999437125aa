/*
 * A fuzz target gives arbitrary bytes to a parser, and uses what comes out as dwprof would. It may
 * not crash, hang or leak. libFuzzer runs the targets from main.c, and the unit tests run them too.
 */
#pragma once

#include "core/buffer.h"
#include "core/cursor.h"
#include "core/error.h"

/* An error is a fair answer to such bytes. */
typedef struct error *fuzz_function(struct cursor input);

struct fuzz_target {
	const char *name;
	fuzz_function *run;
	bool has_offsets; /* its input points into itself, so its length should be kept */
};

/* It ends with one that has no name. */
extern const struct fuzz_target fuzz_targets[];

fuzz_function fuzz_recording, fuzz_profile, fuzz_tracepoint;
fuzz_function fuzz_zip, fuzz_jit, fuzz_gdb_jit, fuzz_kallsyms, fuzz_elf, fuzz_runtime_file;
fuzz_function fuzz_expression, fuzz_analysis, fuzz_unwinder, fuzz_exidx;
fuzz_function fuzz_lua_memory, fuzz_lua_file;
fuzz_function fuzz_python_memory;
fuzz_function fuzz_ruby_memory;
fuzz_function fuzz_php_memory;
fuzz_function fuzz_v8_memory;
fuzz_function fuzz_dex, fuzz_proguard;
fuzz_function fuzz_hotspot;

/* Runs @run with each byte of @input damaged in turn. Returns how often it succeeded. */
size_t fuzz_flip_each_byte(fuzz_function *run, struct buffer *input);

/* Takes notes and drops them, so that they are still formatted. */
extern struct notes fuzz_notes;

/* Reads all of @text, which may be NULL, for the sanitizers to see. */
void fuzz_touch(const char *text);

/* Aborts unless a promise of the code under test holds. */
#define fuzz_require(condition) ((condition) ? (void)0 : fuzz_fail(#condition))
__attribute__((noreturn)) void fuzz_fail(const char *condition);

/* A regular file in memory. */
struct fuzz_file {
	int fd;
	char path[32];
};

struct fuzz_file fuzz_file_of(struct cursor contents);
void fuzz_file_close(struct fuzz_file *file);
