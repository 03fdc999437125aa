#include "formats/tracepoint.h"

#include "tests/support/unit.h"

static const char format[] =
	"name: open\nID: 7\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:int fd;\toffset:4;\tsize:4;\tsigned:1;\n"
	"\tfield:__data_loc char[] path;\toffset:8;\tsize:4;\tsigned:0;\n\n"
	"print fmt: \"fd=%d path=%s\", REC->fd, __get_str(path)\n";

struct hit {
	uint32_t type;
	int32_t fd;
	uint16_t path_offset, path_size;
	char path[8];
};

static const struct {
	struct hit hit;
	const char *text;
} hits[] = {
	{ { 7, -1, 12, 3, "/a" }, "fd=-1 path=/a" },
	{ { 0, 3, 12, 5, "a\n\033b" }, "fd=3 path=a\\x0a\\x1bb" },
	{ { 7, 3, UINT16_MAX, UINT16_MAX, "" }, "fd=3 path=" },
};

TEST_ROWS(tracepoint_fields_stay_on_their_line_and_within_the_payload, ARRAY_SIZE(hits))
{
	OWNED(tracepoint_free) struct tracepoint *tracepoint = NULL;
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	assert_ok(tracepoint_new(format, NULL, &tracepoint));
	assert_ok(tracepoint_print(tracepoint, &text, (const uint8_t *)&hits[row].hit,
				   sizeof(struct hit)));
	ck_assert_str_eq(buffer_string(&text), hits[row].text);
}

static struct error *new_printing(const char *print_fmt, struct tracepoint **tracepoint)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	buffer_add(&text, format, strchr(format, '"') - format);
	buffer_printf(&text, "%s\n", print_fmt);
	return tracepoint_new(buffer_string(&text), NULL, tracepoint);
}

/* Each prints @text if fd is 2, and would crash libtraceevent if it is @bad_fd. */
static const struct {
	const char *print_fmt, *text;
	int32_t bad_fd;
} hazards[] = {
	{ "\"%d\", 6 / REC->fd", "3", 0 },
	{ "\"%d\", 7 % REC->fd", "1", 0 },
	{ "\"%s\", __print_hex(__get_dynamic_array(path), REC->fd)", "2f 61", INT32_MAX },
	{ "\"%.*s|\", REC->fd, __get_str(path)", "/a|", -1 },
	{ "\"%*d\", REC->fd, 1", " 1", INT32_MAX },
};

TEST_ROWS(tracepoint_lists_its_fields_where_its_format_would_crash, ARRAY_SIZE(hazards))
{
	OWNED(tracepoint_free) struct tracepoint *tracepoint = NULL;
	CLEANUP(buffer_deinit) struct buffer bad = { 0 };
	CLEANUP(buffer_deinit) struct buffer good = { 0 };
	struct hit hit = { 7, hazards[row].bad_fd, 12, 4, "/ab" };

	assert_ok(new_printing(hazards[row].print_fmt, &tracepoint));
	assert_ok(tracepoint_print(tracepoint, &bad, (const uint8_t *)&hit, sizeof(hit)));
	ck_assert_ptr_nonnull(strstr(buffer_string(&bad), "[FAILED TO PARSE] fd="));
	hit.fd = 2;
	assert_ok(tracepoint_print(tracepoint, &good, (const uint8_t *)&hit, sizeof(hit)));
	ck_assert_ptr_nonnull(strstr(buffer_string(&good), hazards[row].text));
	ck_assert_ptr_null(strstr(buffer_string(&good), "FAILED"));
}

TEST(tracepoint_refuses_a_format_that_crashes_the_parser)
{
	struct tracepoint *tracepoint = NULL;
	CLEANUP(buffer_deinit) struct buffer nested = { 0 };

	buffer_text(&nested, "\"%d\", ");
	buffer_repeat(&nested, '(', 1000000);
	assert_fails(new_printing(buffer_string(&nested), &tracepoint), "cannot be parsed");
}

TEST(tracepoint_refuses_what_is_no_format)
{
	struct tracepoint *tracepoint = NULL;

	assert_fails(tracepoint_new("name", NULL, &tracepoint), "cannot be parsed");
}
