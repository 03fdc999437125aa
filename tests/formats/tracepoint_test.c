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

TEST(tracepoint_refuses_what_is_no_format)
{
	struct tracepoint *tracepoint = NULL;

	assert_fails(tracepoint_new("name", NULL, &tracepoint), "cannot be parsed");
}
