#include "tests/fuzz/targets.h"

#include <sys/mman.h>

/* Targets that share a function differ in their seeds. */
const struct fuzz_target fuzz_targets[] = {
	{ "recording", fuzz_recording },
	{ "perf_data", fuzz_profile, .has_offsets = true },
	{ "text", fuzz_profile },
	{ "tracepoint", fuzz_tracepoint },
	{ "zip", fuzz_zip, .has_offsets = true },
	{ "jit", fuzz_jit },
	{ "gdb_jit", fuzz_gdb_jit, .has_offsets = true },
	{ "kallsyms", fuzz_kallsyms },
	{ "elf", fuzz_elf, .has_offsets = true },
	{ "dwarf", fuzz_elf, .has_offsets = true },
	{ "go", fuzz_elf, .has_offsets = true },
	{ "expression", fuzz_expression },
	{ "analysis", fuzz_analysis },
	{ "unwinder", fuzz_unwinder },
	{ "exidx", fuzz_exidx, .has_offsets = true },
	{ "lua_memory", fuzz_lua_memory, .has_offsets = true },
	{ "lua_file", fuzz_lua_file, .has_offsets = true },
	{ "python_memory", fuzz_python_memory, .has_offsets = true },
	{ "python_file", fuzz_runtime_file, .has_offsets = true },
	{ "ruby_memory", fuzz_ruby_memory, .has_offsets = true },
	{ "ruby_file", fuzz_runtime_file, .has_offsets = true },
	{ "php_memory", fuzz_php_memory, .has_offsets = true },
	{ "php_file", fuzz_runtime_file, .has_offsets = true },
	{ "v8_memory", fuzz_v8_memory, .has_offsets = true },
	{ "v8_file", fuzz_runtime_file, .has_offsets = true },
	{ "dex", fuzz_dex, .has_offsets = true },
	{ "proguard", fuzz_proguard },
	{ "hotspot", fuzz_hotspot, .has_offsets = true },
	{ 0 },
};

size_t fuzz_flip_each_byte(fuzz_function *run, struct buffer *input)
{
	size_t successes = 0;

	for (size_t i = 0; i < input->size; i++) {
		uint8_t mask = i % 3 ? 1 << i % 8 : UINT8_MAX;
		OWNED(error_free) struct error *error = NULL;

		input->bytes[i] ^= mask;
		error = run(cursor_over(input->bytes, input->size));
		input->bytes[i] ^= mask;
		successes += !error;
	}
	return successes;
}

static void drop_note(struct notes *notes, const char *text)
{
	fuzz_touch(text);
}

struct notes fuzz_notes = { drop_note };

void fuzz_touch(const char *text)
{
	volatile size_t length = text ? strlen(text) : 0;

	(void)length;
}

void fuzz_fail(const char *condition)
{
	fprintf(stderr, "this does not hold: %s\n", condition);
	abort();
}

struct fuzz_file fuzz_file_of(struct cursor contents)
{
	struct fuzz_file file = { memfd_create("fuzz", MFD_CLOEXEC) };

	fuzz_require(pwrite(file.fd, contents.bytes, contents.size, 0) == (ssize_t)contents.size);
	snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	return file;
}

void fuzz_file_close(struct fuzz_file *file)
{
	close_cleanup(&file->fd);
}
