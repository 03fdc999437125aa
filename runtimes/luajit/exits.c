#include "runtimes/luajit/exits.h"

#define WORD sizeof(uint64_t)

/* A trace spills at most 255 half words, and the handler of its exits saves every register. */
#define MAX_BELOW_C_FRAME (2 * KIB)

#define X86_64_C_FRAME_SIZE 80
#define X86_64_PROLOGUE "55 53 41 57 41 56 48 83 ec 28"
#define X86_64_CALLBACK_PROLOGUE "53 41 57 41 56 48 83 ec 28" /* its stub has pushed rbp */
#define X86_64_EPILOGUE "48 83 c4 28 41 5e 41 5f 5b 5d"

#define ARM64_C_FRAME_SIZE 208
#define ARM64_PROLOGUE "ff 43 03 d1 fd 7b 0c a9 fd 03 03 91"
#define ARM64_EPILOGUE "fd 7b 4c a9 ff 43 03 91"

/* Reads the start of what may be a C frame. */
static bool read_words(const struct exits *exits, uint64_t address, void *to, size_t size)
{
	for (size_t done = 0; done < size; done += WORD) {
		uint64_t word;

		if (snapshot_read(exits->snapshot, address + done, WORD, &word) != SNAPSHOT_READ)
			return false;
		memcpy((uint8_t *)to + done, &word, WORD);
	}
	return true;
}

/* Whether the frame has run just @done bytes of the instructions @pattern. */
static bool has_run(const struct exits *exits, const struct hook_frame *frame, const char *pattern,
		    unsigned done)
{
	return !frame->frame->is_return &&
	       build_matches(exits->build, frame->address - exits->code_address - done, pattern);
}

/* Leaves a frame that ends at @top and has the first @count of the VM's pushes. */
static enum hook_answer x86_64_leave(uint64_t top, unsigned count, struct frame_layout *layout)
{
	static const uint8_t pushed[] = { X86_64_RBP, X86_64_RBX, X86_64_R15, X86_64_R14 };

	layout->caller_stack_pointer = top;
	layout->return_address_place = top - WORD;
	for (unsigned i = 0; i < MIN(count, ARRAY_SIZE(pushed)); i++)
		layout->places[pushed[i]] = top - (i + 2) * WORD;
	return HOOK_PROPOSES;
}

/* How many registers are on the stack, if a C frame is half made or half left; or else -1. */
static int x86_64_count_pushes(const struct exits *exits, const struct hook_frame *frame)
{
	static const uint8_t made[] = { 0, 1, 2, 4, 6 }, left[] = { 10, 9, 8, 6, 4 };

	for (int count = 0; count < (int)ARRAY_SIZE(made); count++) {
		if (has_run(exits, frame, X86_64_EPILOGUE, left[count]) ||
		    (count ? has_run(exits, frame, X86_64_CALLBACK_PROLOGUE, made[count] - 1)
			   : has_run(exits, frame, X86_64_PROLOGUE, 0)))
			return count;
	}
	return -1;
}

static bool x86_64_may_be_c_frame(const struct exits *exits, uint64_t address)
{
	struct luajit_x86_64_c_frame c_frame;

	return address % LUAJIT_C_FRAME_ALIGNMENT == 0 &&
	       read_words(exits, address, &c_frame, sizeof(c_frame)) &&
	       LUAJIT_MAY_BE_C_FRAME(&c_frame, address);
}

/* The capture knows the C frames. Without one, each attempt takes the next that looks like one. */
static uint64_t x86_64_find_c_frame(const struct exits *exits, uint64_t sp, unsigned attempt)
{
	const struct c_frame *known = capture_c_frame_from(exits->capture, sp);

	if (known && known->address - sp <= MAX_BELOW_C_FRAME && !attempt--)
		return known->address;
	for (uint64_t address = sp; address - sp <= MAX_BELOW_C_FRAME; address += WORD) {
		if (x86_64_may_be_c_frame(exits, address) && !attempt--)
			return address;
	}
	return 0;
}

/* Other generated code, such as PCRE's, does not keep the VM's table of handlers in r14. */
static bool x86_64_is_trace(struct exits *exits, const struct hook_frame *frame)
{
	uint64_t table = frame->registers[X86_64_R14], handler;

	if (!(frame->known_registers & BIT(X86_64_R14)) || !table)
		return false;
	if (exits->capture->header.global)
		return table == exits->capture->header.global + exits->build->dispatch_offset;
	if (table != exits->known_dispatch &&
	    runtime_memory_read(exits->memory, table, &handler, WORD) &&
	    exits_is_in_vm(exits, handler))
		exits->known_dispatch = table;
	return table == exits->known_dispatch;
}

static enum hook_answer x86_64_leave_trace(const struct exits *exits, uint64_t sp, unsigned attempt,
					   struct frame_layout *layout)
{
	uint64_t c_frame = x86_64_find_c_frame(exits, sp + 2 * WORD, attempt);

	if (!c_frame)
		return HOOK_ENDS_STACK;
	layout->places[X86_64_R12] = c_frame;
	layout->places[X86_64_R13] = c_frame - WORD;
	return x86_64_leave(c_frame + X86_64_C_FRAME_SIZE, UINT8_MAX, layout);
}

static enum hook_answer x86_64_leave_vm(const struct exits *exits, const struct hook_frame *frame,
					unsigned attempt, struct frame_layout *layout)
{
	uint64_t sp = frame->registers[X86_64_RSP], c_frame;
	uint64_t offset = frame->address - exits->code_address;
	bool is_exiting = offset >= exits->build->exit_start && offset < exits->build->exit_end;
	int pushes = x86_64_count_pushes(exits, frame);

	if (pushes >= 0)
		return attempt ? HOOK_ENDS_STACK
			       : x86_64_leave(sp + (pushes + 1) * WORD, pushes, layout);
	if (!is_exiting && sp % LUAJIT_C_FRAME_ALIGNMENT && !attempt--) /* a subroutine, as for % */
		return x86_64_leave(sp + WORD, 0, layout);
	/* A C frame that is not filled in yet looks like none, and is just where CFI says. */
	if (!is_exiting && sp % LUAJIT_C_FRAME_ALIGNMENT == 0 && !attempt--)
		return x86_64_leave(sp + X86_64_C_FRAME_SIZE, UINT8_MAX, layout);
	c_frame = x86_64_find_c_frame(exits, sp, attempt);
	return c_frame ? x86_64_leave(c_frame + X86_64_C_FRAME_SIZE, UINT8_MAX, layout)
		       : HOOK_ENDS_STACK;
}

/* The VM and its traces all keep the frame pointer at the end of the C frame. */
static enum hook_answer arm64_leave_trace(const struct exits *exits, const struct hook_frame *frame,
					  struct frame_layout *layout)
{
	uint64_t top = frame->registers[ARM64_FP] + 2 * WORD, address = top - ARM64_C_FRAME_SIZE;
	struct luajit_arm64_c_frame c_frame;

	if (!(frame->known_registers & BIT(ARM64_FP)) ||
	    address - frame->registers[ARM64_SP] > MAX_BELOW_C_FRAME ||
	    !read_words(exits, address, &c_frame, sizeof(c_frame)) ||
	    !LUAJIT_MAY_BE_C_FRAME(&c_frame, address))
		return HOOK_DECLINES;
	layout->caller_stack_pointer = top;
	layout->return_address_place = top - WORD;
	layout->places[ARM64_FP] = top - 2 * WORD;
	for (unsigned number = 19; number < ARM64_FP; number++)
		layout->places[number] = top - (number - 16) * WORD;
	return HOOK_PROPOSES;
}

/* CFI goes by the frame pointer, which is the caller's at both ends of a C frame's life. */
static enum hook_answer arm64_leave_vm(const struct exits *exits, const struct hook_frame *frame,
				       struct frame_layout *layout)
{
	layout->caller_stack_pointer = frame->registers[ARM64_SP];
	if (has_run(exits, frame, ARM64_PROLOGUE, 0) || has_run(exits, frame, ARM64_EPILOGUE, 8))
		return HOOK_PROPOSES;
	layout->caller_stack_pointer += ARM64_C_FRAME_SIZE;
	if (has_run(exits, frame, ARM64_PROLOGUE, 4) || has_run(exits, frame, ARM64_PROLOGUE, 8) ||
	    has_run(exits, frame, ARM64_EPILOGUE, 4))
		return HOOK_PROPOSES;
	return HOOK_DECLINES;
}

enum hook_answer exits_propose(struct exits *exits, const struct hook_frame *frame,
			       unsigned attempt, struct frame_layout *layout)
{
	bool is_in_vm = exits_is_in_vm(exits, frame->address - frame->frame->is_return);

	if (exits->snapshot->arch != exits->build->arch)
		return HOOK_DECLINES;
	if (exits->build->arch == ARCH_ARM64 && attempt)
		return HOOK_DECLINES;
	if (exits->build->arch == ARCH_ARM64)
		return is_in_vm ? arm64_leave_vm(exits, frame, layout)
				: arm64_leave_trace(exits, frame, layout);
	if (is_in_vm)
		return x86_64_leave_vm(exits, frame, attempt, layout);
	if (!x86_64_is_trace(exits, frame))
		return HOOK_DECLINES;
	return x86_64_leave_trace(exits, frame->registers[X86_64_RSP], attempt, layout);
}
