#include "runtimes/go/go.h"

#include "core/text.h"
#include "runtimes/runtime.h"
#include "unwind/rule_cache.h"

/* The functions that switch stacks are all smaller. */
#define MAX_SCANNED_BYTES KIB

/* Assembly's names have a suffix in a symbol table, but none here. */
bool go_is_runtime(const struct go_frame *frame, const char *name)
{
	return text_starts_with(frame->function.name, "runtime.") &&
	       strcmp(frame->function.name + strlen("runtime."), name) == 0;
}

bool go_is_gogo(const struct go_frame *frame)
{
	return strcmp(frame->function.name, "gogo") == 0;
}

unsigned go_count_before(const struct go_frame *frame, struct go_pattern pattern, unsigned stride)
{
	uint64_t end = MIN(frame->address, frame->function.start + MAX_SCANNED_BYTES);
	unsigned count = 0;

	for (uint64_t address = frame->function.start; address < end; address += stride) {
		uint32_t word = 0;

		image_read(frame->image, address, &word, sizeof(word));
		count += (word & pattern.mask) == pattern.form;
	}
	return count;
}

/* A preempted goroutine goes back to the scheduler in these, and the thread may take another. */
static bool releases_goroutine(const struct go_frame *frame)
{
	return go_is_runtime(frame, "goschedImpl") || go_is_runtime(frame, "preemptPark") ||
	       go_is_runtime(frame, "schedule");
}

static void make_rule(const struct go_frame *frame, const struct abi *abi, struct rule *rule)
{
	rule_init(rule, FOUND_BY_CFI);
	/* sigtramp is marked as a top frame, but a signal's frame is above it. */
	rule->is_root =
		(frame->function.flags & PCLNTAB_TOP_FRAME) && !go_is_runtime(frame, "sigtramp");
	rule->is_planted = go_is_runtime(frame, "goexit");
	if (rule->is_root)
		return;
	rule->is_root_in_child = go_is_runtime(frame, "clone");
	rule->releases_coroutine = releases_goroutine(frame);
	/* A signal handler plants a call of these at whatever instruction it has interrupted. */
	rule->is_signal = go_is_runtime(frame, "asyncPreempt") || go_is_runtime(frame, "sigpanic");
	rule->lost_registers = abi->callee_saved & ~BIT(abi->frame_pointer);
	if (abi->arch == ARCH_ARM64)
		go_make_arm64_rule(frame, rule);
	else
		go_make_x86_64_rule(frame, rule);
	rule_finish(rule, abi);
}

static struct error *find_rule(const struct location *at, struct rule *rule, bool *found)
{
	struct go_frame frame = { at->code.image, .address = at->address,
				  .is_return = at->is_return };
	uint64_t address = at->address - at->is_return;
	const struct pclntab *table = NULL;

	if (frame.image && !arch_is_32_bit(frame.image->arch))
		TRY(pclntab_open(frame.image, &table));
	/* Code analysis knows a signal trampoline, whatever its name. */
	*found = table && pclntab_find(table, address, &frame.function) &&
		 pclntab_stack_delta(table, &frame.function, address, &frame.size) &&
		 !text_starts_with(frame.function.name, "runtime.sigreturn");
	if (*found)
		make_rule(&frame, at->abi, rule);
	return NULL;
}

const struct runtime go_runtime = { .unwinding = { .find_rule = find_rule } };
