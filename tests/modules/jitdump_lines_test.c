#include "modules/jit/jitdump_lines.h"

#include "core/buffer.h"
#include "tests/support/unit.h"

#define START 0x7f0000001000
#define V8_BIAS 64

/* What glibc's allocator has left at the start of a name in a file of Node.js 20. */
#define LINKS "\xc2\xe4\0\0\0\0\0\0hMJ\xa1\x18\x65\xdf\x88"

#define ADD_ENTRY(record, offset, line, name) add_entry(record, offset, line, name, sizeof(name))

static void add_entry(struct buffer *record, uint64_t offset, uint32_t line, const char *name,
		      size_t size)
{
	buffer_uint(record, START + V8_BIAS + offset, 8);
	buffer_uint(record, line, 4);
	buffer_uint(record, 1, 4);
	buffer_add(record, name, size);
}

TEST(jitdump_lines_outlast_damaged_names)
{
	const struct jit_code code = { START, 100, .name = "JS:*get x /srv/my shop/lib/a.js:3:14" };
	const char *const files[] = { "/srv/my shop/lib/a.js", "node:path", "[unknown]",
				      "/srv/my shop/lib/a.js" };
	CLEANUP(buffer_deinit) struct buffer record = { 0 };
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	struct jit_details details = { 0 };

	buffer_uint(&record, START, 8);
	buffer_uint(&record, ARRAY_SIZE(files), 8);
	ADD_ENTRY(&record, 0, 10, LINKS "/a.js");
	ADD_ENTRY(&record, 8, 11, "node:path");
	ADD_ENTRY(&record, 16, 12, LINKS "/b.js");
	ADD_ENTRY(&record, 24, 13, LINKS "/a.js");
	buffer_repeat(&record, 0, 4);
	assert_ok(jitdump_lines_read(cursor_over(record.bytes, record.size), &code, true, &arena,
				     &details));
	ck_assert_uint_eq(details.line_count, ARRAY_SIZE(files));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		ck_assert_uint_eq(details.lines[i].offset, 8 * i);
		ck_assert_uint_eq(details.lines[i].line, 10 + i);
		ck_assert_str_eq(details.lines[i].file, files[i]);
	}
}
