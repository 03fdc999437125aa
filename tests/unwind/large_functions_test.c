/*
 * Code analysis of functions whose entry and exit are both far away. The code is the assembler's.
 */
#include "core/buffer.h"
#include "runtimes/runtime.h"
#include "tests/support/unit.h"
#include "unwind/analysis/analysis.h"

#define ROUNDS 20000
#define PIECE(bytes)                     \
	{                                \
		bytes, sizeof(bytes) - 1 \
	}

struct piece {
	const char *bytes;
	size_t size;
};

static const struct machine {
	const struct abi *abi;
	uint16_t number;
	int32_t cfa_offset, return_address; /* in the function's body */
	struct piece prologue, round, epilogue, other_epilogue, leaf;
} machines[] = {
	{ &abi_arm64, EM_AARCH64, 48, -40, PIECE("\xf3\x7b\xbd\xa9"), /* stp x19, x30, [sp, -48]! */
	  PIECE("\x40\x00\x00\xb4\x60\x02\x3f\xd6"),		      /* cbz x0, 1f; blr x19; 1: */
	  PIECE("\xf3\x7b\xc3\xa8\xc0\x03\x5f\xd6"),   /* ldp x19, x30, [sp], 48; ret */
	  PIECE("\xf3\x7b\xc4\xa8\xc0\x03\x5f\xd6"),   /* ldp x19, x30, [sp], 64; ret */
	  PIECE("\x00\x04\x00\x91\xc0\x03\x5f\xd6") }, /* add x0, x0, 1; ret */
#ifndef WITHOUT_ZYDIS
	{ &abi_x86_64, EM_X86_64, 48, -8,
	  PIECE("\x53\x48\x83\xec\x20"),     /* push %rbx; sub $32,%rsp */
	  PIECE("\x85\xc0\x74\x02\xff\xd3"), /* test %eax,%eax; je 1f; call *%rbx; 1: */
	  PIECE("\x48\x83\xc4\x20\x5b\xc3"), /* add $32,%rsp; pop %rbx; ret */
	  PIECE("\x48\x83\xc4\x30\x5b\xc3"), /* add $48,%rsp; pop %rbx; ret */
	  PIECE("\xff\xc0\xc3") },	     /* inc %eax; ret */
#endif
};

/* A file with a leaf, a large function, and another leaf. Its addresses are its offsets. */
struct library {
	const struct machine *machine;
	struct code code;
	struct rule_cache *cache;
	uint64_t body;
};

static void add(struct buffer *file, struct piece piece)
{
	buffer_add(file, piece.bytes, piece.size);
}

static struct library make_library(const struct machine *machine, struct piece epilogue)
{
	const Elf64_Ehdr header = { { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
				    ET_DYN,
				    machine->number,
				    EV_CURRENT,
				    .e_phoff = sizeof(header),
				    .e_ehsize = sizeof(header),
				    .e_phentsize = sizeof(Elf64_Phdr),
				    .e_phnum = 1 };
	const uint64_t start = sizeof(header) + sizeof(Elf64_Phdr);
	Elf64_Phdr segment = { PT_LOAD, PF_R | PF_X, start, start };
	struct library library = { machine };
	struct buffer file = { 0 };

	buffer_add(&file, &header, sizeof(header));
	buffer_add(&file, &segment, sizeof(segment));
	add(&file, machine->leaf);
	add(&file, machine->prologue);
	library.body = file.size;
	for (int i = 0; i < ROUNDS; i++)
		add(&file, machine->round);
	add(&file, epilogue);
	add(&file, machine->leaf);
	segment.p_filesz = segment.p_memsz = file.size - start;
	memcpy(file.bytes + sizeof(header), &segment, sizeof(segment));
	library.code = (struct code){ .start = start, .end = file.size };
	assert_ok(image_from_memory(file.bytes, file.size, "large.so", &library.code.image));
	assert_ok(rule_cache_of(library.code.image, &library.cache));
	return library;
}

static bool derive(const struct library *library, uint64_t address, bool is_return,
		   struct rule *rule)
{
	const struct unwind_extensions extensions = runtime_extensions();
	const struct location at = { library->machine->abi, &extensions, library->cache,
				     library->code,	    address,	 is_return };
	bool found;

	assert_ok(analysis_derive(&at, CERTAINTY_GUESSED, rule, &found));
	return found;
}

static uint64_t after_round(const struct library *library, unsigned round)
{
	return library->body + round * library->machine->round.size;
}

static void assert_body(const struct library *library, unsigned round, bool is_return)
{
	const struct machine *machine = library->machine;
	struct rule rule;

	ck_assert(derive(library, after_round(library, round), is_return, &rule));
	ck_assert(rule_rests_on(&rule, machine->abi->stack_pointer));
	ck_assert_int_eq(rule.cfa.offset, machine->cfa_offset);
	ck_assert_int_eq(rule.return_address.base, PLACE_CFA);
	ck_assert_int_eq(rule.return_address.offset, machine->return_address);
	ck_assert_int_ge(rule.certainty, CERTAINTY_LIKELY);
}

TEST_ROWS(a_large_function_is_read_once_for_all_its_rules, ARRAY_SIZE(machines))
{
	const struct machine *machine = &machines[row];
	const struct library library = make_library(machine, machine->epilogue);
	const uint64_t *decoded = &library.cache->facts.decoded_count;
	uint64_t at_first;
	struct rule rule;

	assert_body(&library, ROUNDS / 2, false);
	at_first = *decoded;
	for (unsigned round = 1; round <= ROUNDS; round += ROUNDS / 100) {
		assert_body(&library, round, false);
		assert_body(&library, round, true);
	}
	ck_assert_uint_lt(*decoded - at_first, at_first / 2);
	ck_assert(derive(&library, library.code.end - machine->leaf.size, false, &rule));
	ck_assert(rule_is_frameless(&rule, machine->abi));
	image_release(library.code.image);
}

TEST_ROWS(a_far_entry_gives_no_rule_if_the_exit_has_another_frame, ARRAY_SIZE(machines))
{
	const struct library library = make_library(&machines[row], machines[row].other_epilogue);
	struct rule rule;

	ck_assert(!derive(&library, after_round(&library, ROUNDS / 2), true, &rule));
	image_release(library.code.image);
}

/* An arm64 B, from one offset to another. */
static void put_jump(const struct library *library, uint64_t from, uint64_t to)
{
	const uint32_t word = 0x14000000 | ((to - from) / sizeof(word) & 0x3ffffff);

	memcpy(library->code.image->memory + from, &word, sizeof(word));
}

TEST(a_large_function_goes_on_after_a_linkers_veneer)
{
	const struct library library = make_library(&machines[0], machines[0].epilogue);
	const uint64_t moved = after_round(&library, 10), veneer = library.code.start;

	/* The first leaf's addition is the instruction that has been moved. */
	put_jump(&library, moved, veneer);
	put_jump(&library, veneer + 4, moved + 4);
	assert_body(&library, ROUNDS / 2, true);
	image_release(library.code.image);
}
