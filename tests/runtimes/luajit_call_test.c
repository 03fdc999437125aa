#include "runtimes/luajit/call.h"
#include "tests/support/unit.h"

TEST(names_of_lua_chunks_are_freed_with_their_frames)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	const struct call call = { call_chunk(&catalog, "@made-up.lua", 12), .line = 1 };
	struct frame *frame;

	assert_ok(call_frame(&catalog, &call, &frame));
	ck_assert_str_eq(frame->symbol->name, "L:made-up.lua:0");
	catalog_forget_frames(&catalog);
	catalog_sweep(&catalog);
	ck_assert_uint_eq(catalog_name_count(&catalog), 0);
}
