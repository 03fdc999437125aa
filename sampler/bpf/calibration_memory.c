/* Finds the fields of mm_struct, and the tree of its mappings: see bpf/mappings.bpf.h. */
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "bpf/maple.h"
#include "core/text_file.h"
#include "sampler/bpf/calibration_state.h"

/* In /proc/PID/stat, startcode is the 26th field, and the name is the second. */
#define FIELDS_FROM_NAME_TO_CODE 24

/* A vm_area_struct begins with its start and its end, and is no smaller than this. */
#define MAPPING_BYTES 128

#define RB_RIGHT WORD
#define RB_LEFT (2 * WORD)
#define MAX_RB_DEPTH 40

/* Another thread may change the tree during a search. */
#define SEARCH_TRIES 4

/* A mapping that is known to be in the tree. */
struct known_mapping {
	uint64_t start, end;
};

/* mm and active_mm are neighbours, and are all that the three tasks share twice in a row. */
static bool is_mm(const struct calibration *calibration, size_t at)
{
	const struct struct_copy *all[] = { &calibration->self.task, &calibration->leader.task,
					    &calibration->caller.task };
	const uint64_t mm = struct_copy_u64(all[0], at);

	for (size_t i = 0; i < ARRAY_SIZE(all); i++) {
		if (struct_copy_u64(all[i], at) != mm || struct_copy_u64(all[i], at + WORD) != mm)
			return false;
	}
	return is_kernel_pointer(mm);
}

/* Leaves a copy of the mm_struct, as far as start_stack. */
static struct error *find_addresses(struct calibration *calibration, uint64_t address)
{
	OWNED(free) char *text = text_file_read("/proc/self/stat");
	const char *field = text ? strrchr(text, ')') : NULL;
	struct struct_copy *mm = &calibration->other;
	uint64_t code, code_end, stack;

	for (int i = 0; field && i < FIELDS_FROM_NAME_TO_CODE; i++)
		field = strchr(field + 1, ' ');
	if (!field ||
	    sscanf(field, "%" SCNu64 " %" SCNu64 " %" SCNu64, &code, &code_end, &stack) != 3 ||
	    !stack || !own_structs_copy_until(&calibration->own, address, stack, WORD, mm))
		return calibration_require(calibration, "mm_struct.start_stack", STRUCT_NO_OFFSET);
	kernel_layout_add(calibration->layout, "mm_struct.start_stack", mm->size - WORD);
	TRY(calibration_require(calibration, "mm_struct.start_code",
				struct_copy_find_u64(mm, code)));
	return calibration_require(calibration, "mm_struct.end_code",
				   struct_copy_find_u64(mm, code_end));
}

static uint64_t search_maple(struct own_structs *own, uint64_t node, uint64_t address)
{
	for (int depth = 0; depth < DWPROF_MAX_MAPLE_DEPTH; depth++) {
		uint64_t words[DWPROF_MAPLE_NODE_SIZE / WORD];
		const uint64_t *pivots = words + 1;
		size_t count = DWPROF_MAPLE_PIVOTS(node), i = 0;

		if (!own_structs_read(own, node & -DWPROF_MAPLE_NODE_SIZE, words, sizeof(words)))
			break;
		while (i < count && pivots[i] && pivots[i] < address)
			i++;
		if (DWPROF_MAPLE_TYPE(node) == DWPROF_MAPLE_LEAF)
			return pivots[count + i];
		node = pivots[count + i];
	}
	return 0;
}

/* On the assumption that a mapping has its node at the offset @link. */
static uint64_t search_red_black(struct own_structs *own, uint64_t node, size_t link,
				 uint64_t address)
{
	for (int depth = 0; node && depth < MAX_RB_DEPTH; depth++) {
		uint64_t start = own_structs_word(own, node - link);

		if (start == address)
			return node - link;
		node = own_structs_word(own, node + (address < start ? RB_LEFT : RB_RIGHT));
	}
	return 0;
}

/* Adds the fields of a vm_area_struct, if the one at @address is the @known one. */
static bool take_mapping(struct calibration *calibration, uint64_t address,
			 struct known_mapping known)
{
	struct struct_copy mapping;
	size_t owner;

	if (!address || !own_structs_copy(&calibration->own, address, MAPPING_BYTES, &mapping) ||
	    struct_copy_u64(&mapping, 0) != known.start ||
	    struct_copy_u64(&mapping, WORD) != known.end)
		return false;
	owner = struct_copy_find_u64(&mapping, calibration->other.address);
	if (owner == STRUCT_NO_OFFSET)
		return false;
	kernel_layout_add(calibration->layout, "vm_area_struct.vm_start", 0);
	kernel_layout_add(calibration->layout, "vm_area_struct.vm_end", WORD);
	kernel_layout_add(calibration->layout, "vm_area_struct.vm_mm", owner);
	return true;
}

static bool find_red_black(struct calibration *calibration, size_t root, struct known_mapping known)
{
	const uint64_t node =
		own_structs_word(&calibration->own, calibration->other.address + root);

	for (size_t link = 2 * WORD; link < MAPPING_BYTES / 2; link += WORD) {
		if (!take_mapping(calibration,
				  search_red_black(&calibration->own, node, link, known.start),
				  known))
			continue;
		kernel_layout_add(calibration->layout, "mm_struct.mm_rb.rb_node", root);
		kernel_layout_add(calibration->layout, "vm_area_struct.vm_rb", link);
		kernel_layout_add(calibration->layout, "rb_node.rb_right", RB_RIGHT);
		kernel_layout_add(calibration->layout, "rb_node.rb_left", RB_LEFT);
		return true;
	}
	return false;
}

/*
 * The first pointer in an mm_struct is the root of a maple tree, whose low bits are not zeros.
 * Before Linux 6.1 it is the first mapping, and the root of a red-black tree follows it.
 */
static bool find_tree(struct calibration *calibration, struct known_mapping known)
{
	const struct struct_copy *mm = &calibration->other;
	size_t first = 0;
	uint64_t root;

	while (first < mm->size && !is_kernel_pointer(struct_copy_u64(mm, first)))
		first += WORD;
	root = own_structs_word(&calibration->own, mm->address + first);
	if (root % WORD == 0)
		return find_red_black(calibration, first + WORD, known);
	if (!take_mapping(calibration, search_maple(&calibration->own, root, known.start), known))
		return false;
	kernel_layout_add(calibration->layout, "mm_struct.mm_mt.ma_root", first);
	return true;
}

/* The programs can do without. The kernel merges a shared mapping with no other. */
static void find_mappings(struct calibration *calibration)
{
	const size_t size = getpagesize();
	char *page = mmap(NULL, size, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	const struct known_mapping known = { (uintptr_t)page, (uintptr_t)page + size };

	if (page == MAP_FAILED)
		return;
	for (int i = 0; i < SEARCH_TRIES && !find_tree(calibration, known); i++)
		continue;
	munmap(page, size);
}

struct error *calibration_find_memory(struct calibration *calibration)
{
	const struct struct_copy *task = &calibration->self.task;
	const size_t mm = struct_copy_find(task, WORD, at, is_mm(calibration, at));

	TRY(calibration_require(calibration, "task_struct.mm", mm));
	TRY(find_addresses(calibration, struct_copy_u64(task, mm)));
	find_mappings(calibration);
	return NULL;
}
