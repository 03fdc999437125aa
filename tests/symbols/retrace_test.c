#include "core/buffer.h"
#include "symbols/retrace.h"
#include "tests/support/unit.h"

static const char mapping[] = "\xef\xbb\xbf# compiler: R8\r\n"
			      "# {\"id\":\"com.android.tools.r8.mapping\",\"version\":\"2.2\"}\r\n"
			      "com.shop.Cart -> a.b:\r\n"
			      "# {\"id\":\"sourceFile\",\"fileName\":\"Cart.kt\"}\r\n"
			      "    int count -> a\r\n"
			      "    1:2:void clear():30:31 -> a\r\n"
			      "    3:5:int com.shop.Item$Part.price():20:22 -> a\r\n"
			      "    3:5:int total(int):41 -> a\r\n"
			      "    6:9:int total(int):42:42 -> a\r\n"
			      "\r\n"
			      "    1:1:void add(int):50:50 -> b\r\n"
			      "    2:2:void add(long):60:60 -> b\r\n"
			      "    void adds an item() -> c\r\n"
			      "    58:58:int access$000() -> d\r\n"
			      "    58:58:int access$100() -> d\r\n"
			      "    70:75:void old() -> e\r\n"
			      "com.shop.Cart$$Lambda0 -> a.c:\n"
			      "    1:1:void com.shop.Cart.lambda$pay$0():80:80 -> run\n"
			      "    1:1:void run():0 -> run\n"
			      "      # {'id':'com.android.tools.r8.synthesized'}\n"
			      "    2:2:void com.shop.Cart.lambda$pay$1():90:90 -> run\n"
			      "    2:2:void run():0 -> run\n"
			      "    1:1:void com.shop.Cart.lambda$ship$0():95:95 -> get\n"
			      "    1:1:void get():0 -> get\n"
			      "      # {'id':'com.android.tools.r8.synthesized'}\n"
			      "com.shop.One -> a.d:\n"
			      "com.shop.Other -> a.d:";

static struct error *read_text(struct proguard *proguard, const char *text, size_t size)
{
	OWNED(fclose) FILE *file = fmemopen((char *)text, size, "r");

	return proguard_read(proguard, file, "mapping.txt");
}

static const struct {
	const char *name;
	struct source_line line;
	const char *expected; /* the name, and then each level from the innermost */
} frames[] = {
	{ "a.b.a", { .line = 2 }, "com.shop.Cart.clear, Cart.kt:31" },
	{ "a.b.a",
	  { .line = 4 },
	  "com.shop.Cart.total, com.shop.Item$Part.price Item.java:21, Cart.kt:41" },
	{ "a.b.a", { .line = 8 }, "com.shop.Cart.total, Cart.kt:42" },
	{ "a.b.a", { .start_line = 3 }, "com.shop.Cart.total" },
	{ "a.b.a", { .line = 10 }, "com.shop.Cart.clear or com.shop.Cart.total" },
	{ "a.b.a", { 0 }, "com.shop.Cart.clear or com.shop.Cart.total" },
	{ "a.b.b", { 0 }, "com.shop.Cart.add" },
	{ "a.b.c", { .line = 7 }, "com.shop.Cart.adds an item, Cart.kt:7" },
	{ "a.b.d", { .line = 58 }, "com.shop.Cart.access$000 or com.shop.Cart.access$100" },
	{ "a.b.e", { .line = 72 }, "com.shop.Cart.old, Cart.kt:72" },
	{ "a.b.e", { .line = 2 }, "com.shop.Cart.old" },
	{ "a.b.toString", { 0 }, "com.shop.Cart.toString" },
	{ "a.c.run", { .line = 2 }, "com.shop.Cart.lambda$pay$1, Cart.kt:90" },
	{ "a.c.run", { 0 }, "com.shop.Cart$$Lambda0.run" },
	{ "a.c.get", { 0 }, "com.shop.Cart.lambda$ship$0" },
	{ "a.d.a", { 0 }, "com.shop.Other.a or com.shop.One.a" },
	{ "a.b.b or x.y.z or 2 more", { 0 }, "com.shop.Cart.add or x.y.z or 2 more" },
	{ "a.bb.a", { .file = "B.java", .line = 2 }, "a.bb.a, B.java:2" },
	{ "memcpy", { 0 }, "memcpy" },
};

TEST_ROWS(frame_gets_its_original_names_or_all_that_it_may_have_had, ARRAY_SIZE(frames))
{
	CLEANUP(proguard_deinit) struct proguard proguard = { 0 };
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	CLEANUP(buffer_deinit) struct buffer found = { 0 };
	const struct source_line *line = &frames[row].line;
	struct frame frame = { catalog_module(&catalog, "[java]", NULL), .lines = line,
			       .line_count = line->line || line->start_line };
	bool is_mapped;

	frame.symbol = catalog_symbol(&catalog, frame.module, frames[row].name, SYMBOL_NO_START);
	assert_ok(read_text(&proguard, mapping, strlen(mapping)));
	assert_ok(retrace_frame(&proguard, &catalog, &frame, &is_mapped));
	buffer_text(&found, frame.symbol->name);
	for (line = frame.lines; line < frame.lines + frame.line_count; line++)
		buffer_printf(&found, ", %s%s%s:%u", line->inlined ? line->inlined->name : "",
			      line->inlined ? " " : "", line->file, line->line);
	ck_assert_str_eq(buffer_string(&found), frames[row].expected);
}

static const char *const malformed[] = {
	"#\n    void run() -> a\n",
	"A -> a:\n    void run(\n",
	"A -> a:\nB -> b\n",
	"A -> a:\n    1:2 void run() -> a\n",
	"A -> a:\n    void run():x -> a\n",
	"A -> a:\n    1:4294967296:void run() -> a\n",
	"A -> a:\n -> b:\n",
};

TEST_ROWS(malformed_mapping_is_refused_with_its_line, ARRAY_SIZE(malformed))
{
	CLEANUP(proguard_deinit) struct proguard proguard = { 0 };

	assert_fails(read_text(&proguard, malformed[row], strlen(malformed[row])),
		     "mapping.txt is not a mapping of R8 or ProGuard: line 2 ");
}

TEST(mapping_in_utf_16_is_refused)
{
	static const char text[] = "\xff\xfe"
				   "A\0 \0-\0>\0 \0a\0:\0\n\0";
	CLEANUP(proguard_deinit) struct proguard proguard = { 0 };

	assert_fails(read_text(&proguard, text, sizeof(text) - 1), "line 1 is not UTF-8");
}
