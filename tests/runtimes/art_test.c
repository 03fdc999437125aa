/* ART's list of dex files over time, and the frames of its compiled code. */
#include "runtimes/art/dex_list.h"
#include "runtimes/art/method.h"
#include "runtimes/art/native_frames.h"
#include "tests/support/unit.h"

struct entry {
	struct entry *next, *previous;
	const void *file;
	uint64_t size, time_ns;
};

/* A process whose list has at most one file, always at the same address. */
struct process {
	struct {
		uint32_t version, action;
		struct entry *action_entry, *first;
		char magic[8];
		uint32_t flags, size, entry_size, sequence;
		uint64_t time_ns;
	} descriptor;
	struct entry entry;
	uint32_t header[DEX_HEADER_SIZE / 4];
	bool has_ended;
	struct dex_list list;
};

static bool read_process(void *memory, uint64_t address, void *to, size_t size)
{
	const struct process *process = memory;
	uint64_t offset = address - (uintptr_t)process;

	if (process->has_ended || offset > sizeof(*process) - size)
		return false;
	memcpy(to, (const char *)process + offset, size);
	return true;
}

static void start(struct process *process)
{
	*process = (struct process){
		.descriptor.version = 1,
		.header = { [8] = 4096, 112, 0x12345678 },
		.list.source = { (uintptr_t)process, ARCH_X86_64, read_process, process },
	};
	memcpy(process->descriptor.magic, "Android1", sizeof(process->descriptor.magic));
	memcpy(process->header, "dex\n035", sizeof("dex\n035"));
}

static void process_deinit(struct process *process)
{
	vector_deinit(&process->list.files);
}

/* Loads a file if there is none, or else unloads it. */
static void act(struct process *process, uint64_t time_ns)
{
	process->entry =
		(struct entry){ .file = process->header, .size = 4096, .time_ns = time_ns };
	process->descriptor.first = process->descriptor.first ? NULL : &process->entry;
	process->descriptor.sequence += 2;
	process->descriptor.time_ns = time_ns;
}

static bool look(struct process *process, uint64_t now_ns)
{
	bool has_changed;

	assert_ok(dex_list_read(&process->list, now_ns, &has_changed));
	return has_changed;
}

/* In row 1, another file comes and goes between the two that are seen. */
TEST_ROWS(unloaded_dex_lasts_only_while_no_other_can_have_had_its_address, 2)
{
	CLEANUP(process_deinit) struct process process;
	const struct listed_dex *files;

	start(&process);
	act(&process, 10);
	ck_assert(look(&process, 20));
	ck_assert(!look(&process, 30));
	act(&process, 40);
	if (row) {
		act(&process, 50);
		act(&process, 60);
	}
	act(&process, 70);
	ck_assert(look(&process, 80));
	files = process.list.files.items;
	ck_assert_uint_eq(process.list.files.count, 2);
	ck_assert_uint_eq(files[0].from_ns, 10);
	ck_assert_uint_eq(files[0].until_ns, row ? 30 : 70);
	ck_assert_uint_eq(files[1].from_ns, 70);
	ck_assert_uint_eq(files[1].until_ns, UINT64_MAX);
}

TEST(dex_list_that_is_being_changed_is_not_believed)
{
	CLEANUP(process_deinit) struct process process;

	start(&process);
	act(&process, 10);
	ck_assert(look(&process, 20));
	process.descriptor.sequence++;
	ck_assert(!look(&process, 30));
	ck_assert(dex_list_covers(&process.list, 20));
	ck_assert(!dex_list_covers(&process.list, 25));
}

TEST_ROWS(dex_list_outlasts_its_process_unless_that_has_unloaded_any, 2)
{
	CLEANUP(process_deinit) struct process process;

	start(&process);
	for (int i = 0; i <= 2 * row; i++)
		act(&process, 10 + i);
	ck_assert(look(&process, 20));
	process.has_ended = true;
	ck_assert(!look(&process, 30));
	ck_assert_int_eq(dex_list_covers(&process.list, 25), !row);
}

static const struct {
	const char *path, *name;
	const char *method; /* NULL if it is none */
	enum machinery machinery;
} natives[] = {
	{ "/data/oat/arm64/base.odex", "a.B.run", "a.B.run" },
	{ "/system/boot.oat", "java.lang.String[] a.B.run(int, long)", "a.B.run" },
	{ "/data/dalvik-cache/x@classes.dex (deleted)", "a.B.\xed\xa0\xbd\xed\xb8\x80",
	  "a.B.\xf0\x9f\x98\x80" },
	{ "/system/boot.oat", "[DEDUPED]", "[DEDUPED]" },
	{ "/system/boot.oat", "art_jni_trampoline", NULL, MACHINERY_DISPATCH },
	{ "/apex/lib64/libart.so", "nterp_op_add_int", NULL, MACHINERY_DISPATCH },
	{ "/apex/lib64/libart.so", "_ZN3art2gc4Heap14CollectGarbageEb", NULL, MACHINERY_SERVICE },
	{ "/apex/lib64/libart.so", "MterpMaybeDoOnStackReplacement", NULL, MACHINERY_REPLACEMENT },
	{ "/apex/lib64/libart.so", "art::ArtMethod::Invoke", NULL, MACHINERY_DISPATCH },
	{ "/system/lib64/libz.so", "deflate.part.0", NULL, MACHINERY_NONE },
	{ "/data/libsmart.so", "ExecuteSwitchImpl", NULL, MACHINERY_NONE },
};

TEST_ROWS(native_frame_is_a_method_or_machinery_by_its_file_and_name, ARRAY_SIZE(natives))
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	const struct module *module = catalog_module(&catalog, natives[row].path, NULL);
	struct frame *frame = catalog_frame(&catalog, &(struct frame){ module, 0x44 }), *own = NULL;

	frame->symbol = catalog_symbol(&catalog, module, natives[row].name, 0x40);
	assert_ok(native_frames_translate(&catalog, frame, &own));
	ck_assert_int_eq(native_frames_find_machinery(NULL, frame), natives[row].machinery);
	ck_assert_pstr_eq(own ? own->symbol->name : NULL, natives[row].method);
	if (!own)
		return;
	ck_assert_ptr_eq(own->symbol, method_symbol(&catalog, natives[row].method));
	ck_assert(own->language == LANGUAGE_JAVA && own->module == module && own->offset == 0x44);
}
