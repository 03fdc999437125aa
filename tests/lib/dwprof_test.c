/* The public calls, on this very process. Its addresses and its lines are known to the compiler. */
#include <errno.h>
#include <link.h>
#include <sys/mman.h>

#include "bpf/record.h"
#include "core/arch.h"
#include "lib/dwprof.h"
#include "tests/formats/recording_fixture.h"

DEFINE_OWNED(struct dwprof, dwprof_free)

#define NO_PROCESS (1 << 30)

#define assert_refused(dw, call, code, words)                                           \
	do {                                                                            \
		int result_ = (call), errno_ = errno;                                   \
		ck_assert_int_eq(result_, -(code));                                     \
		ck_assert_int_eq(errno_, code);                                         \
		ck_assert_msg(strstr(dwprof_error(dw), words), "%s", dwprof_error(dw)); \
	} while (0)

struct place {
	uint64_t address;
	unsigned line;
};

__attribute__((noinline)) static void note_caller(struct place *place, unsigned line)
{
	*place = (struct place){ (uintptr_t)__builtin_return_address(0), line };
}

__attribute__((always_inline)) static inline void inlined_call(struct place *place)
{
	note_caller(place, __LINE__);
	__asm__ volatile("");
}

__attribute__((noinline, used)) static struct place known_call(void)
{
	struct place place;

	inlined_call(&place);
	return place;
}

static const struct dwprof_name_opts returns = { sizeof(returns), DWPROF_NAME_ALL_RETURNS };

static const struct dwprof_frame *name_one(struct dwprof *dw, int pid, uint64_t address)
{
	const struct dwprof_frame *frames;

	ck_assert_msg(dwprof_name(dw, pid, &address, 1, NULL, &frames) > 0, "%s", dwprof_error(dw));
	return frames;
}

TEST(library_names_a_return_address_with_inlined_frames_and_lines)
{
	OWNED(dwprof_free) struct dwprof *dw = dwprof_new(NULL);
	const struct place place = known_call();
	const uint64_t stack[] = { place.address, 0, place.address };
	const struct dwprof_frame *frame;

	ck_assert_int_eq(dwprof_name(dw, getpid(), stack, 3, &returns, &frame), 2);
	ck_assert_str_eq(frame->function, "inlined_call");
	ck_assert_str_eq(basename(frame->file), basename(__FILE__));
	ck_assert_uint_eq(frame->line, place.line);
	ck_assert_uint_eq(frame->flags, DWPROF_FRAME_INLINED | DWPROF_FRAME_RETURN);
	frame = frame->next;
	ck_assert_str_eq(frame->function, "known_call");
	ck_assert_uint_eq(frame->address, place.address);
	ck_assert_uint_eq(frame->function_offset, place.address - (uintptr_t)known_call);
	ck_assert_ptr_null(frame->next);
}

TEST(library_gives_no_lines_if_told_not_to)
{
	const struct dwprof_opts opts = { sizeof(opts), DWPROF_NO_LINES };
	OWNED(dwprof_free) struct dwprof *dw = dwprof_new(&opts);
	const struct dwprof_frame *frame = name_one(dw, getpid(), known_call().address - 1);

	ck_assert_str_eq(frame->function, "known_call");
	ck_assert_str_eq(frame->file, "");
}

static int find_own_code(struct dl_phdr_info *program, size_t size, void *mapping)
{
	for (const ElfW(Phdr) *each = program->dlpi_phdr;; each++) {
		uint64_t start = program->dlpi_addr + each->p_vaddr;

		if (each->p_type != PT_LOAD || !(each->p_flags & PF_X))
			continue;
		*(struct dwprof_mapping *)mapping =
			(struct dwprof_mapping){ sizeof(struct dwprof_mapping), start,
						 start + each->p_memsz, each->p_offset,
						 "/proc/self/exe" };
		return 1;
	}
}

static struct dwprof_mapping own_code(void)
{
	struct dwprof_mapping mapping;

	dl_iterate_phdr(find_own_code, &mapping);
	return mapping;
}

TEST(library_names_what_it_is_told_of_until_it_is_unmapped)
{
	OWNED(dwprof_free) struct dwprof *dw = dwprof_new(NULL);
	struct dwprof_mapping mapping = own_code();
	uint64_t address = (uintptr_t)known_call + 1024 * MIB;
	const struct dwprof_frame *frame;

	mapping.start += 1024 * MIB;
	mapping.end += 1024 * MIB;
	ck_assert_int_eq(dwprof_map(dw, NO_PROCESS, &mapping), 0);
	ck_assert_str_eq(name_one(dw, NO_PROCESS, address)->function, "known_call");
	ck_assert_int_eq(name_one(dw, NO_PROCESS, mapping.end)->kind, DWPROF_FRAME_UNMAPPED);
	ck_assert_int_eq(dwprof_unmap(dw, NO_PROCESS), 0);
	assert_refused(dw, dwprof_name(dw, NO_PROCESS, &address, 1, NULL, &frame), ESRCH,
		       "not known");
}

TEST(library_takes_a_file_with_a_build_id_only_if_it_is_that_build)
{
	OWNED(dwprof_free) struct dwprof *first = dwprof_new(NULL);
	OWNED(dwprof_free) struct dwprof *dw = dwprof_new(NULL);
	const struct dwprof_frame *own = name_one(first, getpid(), (uintptr_t)known_call);
	struct dwprof_mapping mapping = own_code();

	mapping.path = own->module;
	mapping.build_id = (const uint8_t *)"of some other build.";
	mapping.build_id_size = own->build_id_size;
	ck_assert_int_eq(dwprof_map(dw, 0, &mapping), 0);
	ck_assert_str_eq(name_one(dw, 0, own->address)->function, "");
	mapping.build_id = own->build_id;
	ck_assert_int_eq(dwprof_map(dw, 0, &mapping), 0);
	ck_assert_str_eq(name_one(dw, 0, own->address)->function, "known_call");
}

TEST(library_names_generated_code_by_the_perf_map_as_it_grows)
{
	OWNED(dwprof_free) struct dwprof *dw = dwprof_new(NULL);
	char *code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	map = fopen(path, "w");
	ck_assert_int_eq(name_one(dw, getpid(), (uintptr_t)code + 5)->kind, DWPROF_FRAME_JIT);
	unlink(path);
	for (int i = 0; i < 2; i++) {
		const char *name = i ? "compiled again" : "compiled";
		const struct dwprof_frame *frame;

		fprintf(map, "%lx 10 %s\n", (unsigned long)code, name);
		fflush(map);
		frame = name_one(dw, getpid(), (uintptr_t)code + 5);
		ck_assert_str_eq(frame->function, name);
		ck_assert_uint_eq(frame->function_offset, 5);
	}
	fclose(map);
}

TEST(library_takes_options_of_earlier_and_later_releases)
{
	const struct dwprof_opts earlier = { offsetof(struct dwprof_opts, max_depth),
					     .max_depth = UINT32_MAX };
	struct {
		struct dwprof_opts known;
		uint64_t new_field;
	} later = { { sizeof(later) } };
	OWNED(dwprof_free) struct dwprof *old = dwprof_new(&earlier);
	OWNED(dwprof_free) struct dwprof *new = dwprof_new(&later.known);

	ck_assert(old && new);
	later.new_field = 1;
	ck_assert(!dwprof_new(&later.known) && errno == EINVAL);
	ck_assert(!dwprof_new(&(struct dwprof_opts){ 0 }) && errno == EINVAL);
	ck_assert(!dwprof_new(&(struct dwprof_opts){ sizeof(struct dwprof_opts), BIT(40) }));
}

TEST(library_says_what_is_wrong_and_stays_usable)
{
	OWNED(dwprof_free) struct dwprof *dw = dwprof_new(NULL);
	struct dwprof_mapping mapping = { sizeof(mapping), 0x1000, 0x2000, .path = "no/such/file" };
	const struct dwprof_sample *sample;
	const char junk[1000] = "junk";

	ck_assert_str_eq(dwprof_error(dw), "");
	assert_refused(dw, dwprof_map(dw, 1, &mapping), ENOENT, "no/such/file");
	mapping.path = "README.md";
	assert_refused(dw, dwprof_map(dw, 1, &mapping), ENOEXEC, "README.md");
	mapping.end = 0;
	assert_refused(dw, dwprof_map(dw, 1, &mapping), EINVAL, "is empty");
	assert_refused(dw, dwprof_follow(dw, -2), EINVAL, "-2 is not a process id");
	assert_refused(dw, dwprof_unwind(dw, junk, sizeof(junk), 0, &sample), EINVAL,
		       "not a snapshot");
	assert_refused(dw, dwprof_unwind(dw, junk, 8, SIZE_MAX, &sample), EINVAL, "no snapshot");
	ck_assert_int_eq(dwprof_follow(NULL, 1), -EINVAL);
	ck_assert_str_eq(name_one(dw, getpid(), (uintptr_t)known_call)->function, "known_call");
}

/* A tool may copy a record to any address, and may cut it short by mistake. */
TEST(library_reads_a_snapshot_at_any_alignment_and_refuses_a_cut_one)
{
	OWNED(dwprof_free) struct dwprof *dw = dwprof_new(NULL);
	const struct {
		struct dwprof_record record;
		uint64_t chain[1];
	} whole = { { DWPROF_RECORD_VERSION, ARCH_HOST, .pid = getpid(), .comm = "0123456789abcde",
		      .user_chain = { sizeof(whole.record), sizeof(whole.chain) } },
		    { (uintptr_t)known_call } };
	_Alignas(8) char bytes[1 + sizeof(whole)];
	const struct dwprof_sample *sample;

	memcpy(bytes + 1, &whole, sizeof(whole));
	ck_assert_int_eq(dwprof_unwind(dw, bytes + 1, sizeof(whole), 0, &sample), 0);
	ck_assert_str_eq(sample->frames->function, "known_call");
	ck_assert_str_eq(sample->comm, whole.record.comm);
	for (size_t size = 0; size < sizeof(whole); size++)
		ck_assert_int_eq(dwprof_unwind(dw, bytes + 1, size, 0, &sample), -EINVAL);
}

static int stop_at_second(void *count, const struct dwprof_sample *sample)
{
	ck_assert_str_eq(sample->frames->function, "leaf");
	ck_assert_str_eq(sample->frames->next->function, "caller");
	return ++*(int *)count == 2 ? 77 : 0;
}

TEST(library_stops_reading_when_the_callback_says)
{
	OWNED(dwprof_free) struct dwprof *dw = dwprof_new(NULL);
	CLEANUP(take_deinit) struct take take;
	struct frame *frames[2];
	OWNED(close) int fd = -1;
	char path[32];
	int count = 0;

	take_start(&take, false, 1);
	frames[0] = take_frame(&take, 0x100, "leaf");
	frames[1] = take_frame(&take, 0x200, "caller");
	for (int i = 0; i < 3; i++)
		take_sample(&take, frames, 2);
	take_finish(&take);
	fd = file_of(take.file.bytes, take.file.size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	ck_assert_int_eq(dwprof_read(dw, path, stop_at_second, &count), 77);
	ck_assert_int_eq(count, 2);
	assert_refused(dw, dwprof_read(dw, "no/such/file", stop_at_second, &count), ENOENT,
		       "no/such/file");
}
