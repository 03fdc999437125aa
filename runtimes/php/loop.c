#include "runtimes/php/loop.h"

#include "unwind/cfi.h"

#define WORD sizeof(uint64_t)

/* The loop's CFI is asked at so many places, since one may be in its prologue or its epilogue. */
#define RULE_PROBES 7

/* The stub that leaves a trace saves every register below the loop's frame. */
#define MAX_BELOW_FRAME 640

/* On arm64 a return address may have a signature above these bits. */
#define ADDRESS_MASK (BIT(48) - 1)

static bool is_usable(const struct rule *rule, const struct abi *abi)
{
	return (rule_rests_on(rule, abi->stack_pointer) ||
		rule_rests_on(rule, abi->frame_pointer)) &&
	       place_is_in_frame(&rule->return_address);
}

/* Takes the rule that has the most of a frame. */
static struct error *find_rule(struct php_loop *loop, struct image *image)
{
	static const struct unwind_extensions no_extensions;
	const struct php_build *build = loop->build;
	const uint64_t step = (build->loop.end - build->loop.start) / (RULE_PROBES + 1);
	struct location at = { abi_of(image->arch), &no_extensions,
			       .code = { image, .start = build->code_start,
					 .end = build->code_start +
						build->common.description.code_size } };

	TRY(rule_cache_of(image, &at.cache));
	for (unsigned i = 1; i <= RULE_PROBES; i++) {
		struct rule rule;
		bool found;

		at.address = build->loop.start + i * step;
		TRY(cfi_find(&at, &rule, &found));
		if (!found || !is_usable(&rule, at.abi))
			continue;
		if (!loop->abi ||
		    (COMPARE(rule.saved_count, loop->rule.saved_count)
			     ?: COMPARE(rule.cfa.offset, loop->rule.cfa.offset)) > 0) {
			memcpy(&loop->rule, &rule, rule_size(&rule));
			loop->abi = at.abi;
		}
	}
	return NULL;
}

struct error *php_loop_init(struct php_loop *loop, const struct php_build *build,
			    struct image *image, uint64_t code_address)
{
	struct code_range cold = { 0 };

	*loop = (struct php_loop){ build, code_address - build->code_start };
	if (!image || !build->is_hybrid)
		return NULL;
	if (build->in_cold_loop)
		TRY(ranges_find(image, build->in_cold_loop, &cold));
	if (cold.is_function)
		loop->cold = cold;
	return find_rule(loop, image);
}

/* The JIT's buffer is the last part of opcache's shared memory, which has an inode. */
bool php_loop_is_jit(const struct php_loop *loop, uint64_t address)
{
	const struct mapping *mapping = loop->space ? space_find(loop->space, address) : NULL;

	return mapping && mapping->kind == FRAME_JIT && mapping->inode && mapping->file_offset;
}

bool php_loop_has(const struct php_loop *loop, uint64_t address)
{
	const struct php_build *build = loop->build;

	if (address - loop->bias - build->code_start >= build->common.description.code_size)
		return build->is_hybrid && php_loop_is_jit(loop, address);
	return php_loop_is_in(loop, build->loop, address) ||
	       php_loop_is_in(loop, loop->cold, address);
}

/* Whether a frame of the loop that ended at @end would return to one of its usual callers. */
static bool has_usual_caller(const struct php_loop *loop, uint64_t end)
{
	const struct php_build *build = loop->build;
	uint64_t address;

	if (snapshot_read(loop->snapshot, end + loop->rule.return_address.offset, WORD, &address) !=
	    SNAPSHOT_READ)
		return false;
	address = (address & ADDRESS_MASK) - 1;
	return php_loop_is_in(loop, build->execute, address) ||
	       php_loop_is_in(loop, build->call, address) ||
	       php_loop_is_in(loop, build->resume, address);
}

/* The JIT leaves the frame pointer alone. Gives 0 if the loop keeps none, or it is not known. */
static uint64_t end_by_frame_pointer(const struct php_loop *loop, const struct hook_frame *frame)
{
	const struct abi *abi = loop->abi;
	const uint64_t pointer = frame->registers[abi->frame_pointer];

	if (!(frame->known_registers & BIT(abi->frame_pointer)))
		return 0;
	if (rule_rests_on(&loop->rule, abi->frame_pointer))
		return pointer + loop->rule.cfa.offset;
	/* On arm64 it points to the word below the return address, whatever the CFI goes by. */
	return abi->pushed_by_call ? 0 : pointer + WORD - loop->rule.return_address.offset;
}

/*
 * On x86-64 the JIT spills into room that the loop has left for it, so the stack pointer is the
 * loop's own, except in stubs. Those are taken as part of the frame.
 */
static uint64_t find_end(const struct php_loop *loop, const struct hook_frame *frame)
{
	const uint64_t by_pointer = end_by_frame_pointer(loop, frame);
	const uint64_t least = frame->registers[loop->abi->stack_pointer] + loop->rule.cfa.offset;

	if (!rule_rests_on(&loop->rule, loop->abi->stack_pointer) ||
	    (by_pointer && has_usual_caller(loop, by_pointer)))
		return by_pointer;
	for (uint64_t end = least; end - least <= MAX_BELOW_FRAME; end += WORD) {
		if (end % loop->abi->stack_alignment == 0 && has_usual_caller(loop, end))
			return end;
	}
	return by_pointer ?: least;
}

enum hook_answer php_loop_leave_jit(const struct php_loop *loop, const struct hook_frame *frame,
				    unsigned attempt, struct frame_layout *layout)
{
	const struct rule *rule = &loop->rule;
	uint64_t end;

	if (!loop->abi || loop->abi->arch != loop->snapshot->arch)
		return HOOK_DECLINES;
	if (attempt || !(end = find_end(loop, frame)))
		return HOOK_ENDS_STACK;
	layout->caller_stack_pointer = end;
	layout->return_address_place = end + rule->return_address.offset;
	for (unsigned i = 0; i < rule->saved_count; i++) {
		if (place_is_in_frame(&rule->saved[i].place))
			layout->places[rule->saved[i].number] = end + rule->saved[i].place.offset;
	}
	return HOOK_PROPOSES;
}
