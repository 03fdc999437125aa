/*
 * A stack, its frames, and their modules and names. Recordings store the enums' numbers.
 *
 * Modules, symbols, frames and their strings are interned in a catalog, so that equal ones are one
 * object and compare by pointer. Their ids count from 0, for use as indexes into side tables.
 */
#pragma once

#include "core/build_id.h"

#define STACK_DEFAULT_MAX_DEPTH 8192
#define STACK_MAX_DEPTH (1 << 20)

enum frame_kind {
	FRAME_USER, /* in an ELF file or the vdso */
	FRAME_KERNEL,
	FRAME_JIT, /* in executable memory that is no ELF file */
	FRAME_INTERPRETED,
	FRAME_UNMAPPED,
	FRAME_KIND_COUNT,
};

/* Every address of a 64-bit kernel has this bit, and no user address has. */
#define KERNEL_HALF BIT(63)

#define MODULE_KERNEL "[kernel.kallsyms]"
#define MODULE_VDSO "[vdso]"
#define MODULE_SIGPAGE "[sigpage]" /* of 32-bit ARM: see unwind/arm/sigpage.h */
#define MODULE_UNKNOWN "[unknown]"

/* The thread, the module and the function of CPU time that was counted but has no samples. */
#define NAME_UNSAMPLED "[not sampled]"

struct module {
	const char *path; /* as the target saw it, or a name in brackets */
	struct build_id build_id;
	uint32_t id;
};

#define SYMBOL_NO_START UINT64_MAX

/* A function. */
struct symbol {
	const struct module *module;
	const char *name; /* as the module spells it; NULL if only the function's start is known */
	uint64_t start;	  /* counted like a frame's offset; an inlined function has none */
	uint32_t id;
	const char *demangled; /* the name stage of a reader sets it, if the name is mangled */
};

/* One level of what a frame's address is in the source. */
struct source_line {
	struct symbol *inlined; /* NULL at the last level, which is the frame's own function */
	const char *file;	/* NULL if not known */
	uint32_t line;
	uint32_t start_line; /* on which this level's function begins; 0 if not known */
};

/* How a frame was found. */
enum frame_method {
	FOUND_IN_REGISTERS,
	FOUND_BY_CFI,
	FOUND_BY_FRAME_POINTER,
	FOUND_BY_ANALYSIS,
	FOUND_BY_KERNEL, /* in a call chain that the kernel walked */
	FOUND_IN_TEXT,	 /* read from text, which does not say */
	FRAME_METHOD_COUNT,
};

/* A frame's language is a number that its runtime gives, below this. Native code has 0. */
#define LANGUAGE_LIMIT 32

/* Which frames to show: masks of the numbers of languages. All zeros shows every frame. */
struct language_choice {
	uint32_t only;
	uint32_t hidden;
};

/*
 * What a native frame is to the runtime that it belongs to. Reports hide a runtime's machinery, so
 * that a language's functions are seen to call each other. A stack without those stays as it is.
 */
enum machinery {
	MACHINERY_NONE,
	/* Work such as loading classes. It is hidden only on the way to a language's frame. */
	MACHINERY_SERVICE,
	/* It only runs bytecode or passes a call on. It is hidden at the leaf too. */
	MACHINERY_DISPATCH,
	/* Dispatch that goes on with its caller's own call, in new code: on-stack replacement. */
	MACHINERY_REPLACEMENT,
};

struct frame {
	/* What identifies it. */
	const struct module *module; /* never NULL: an unmapped frame has MODULE_UNKNOWN */
	uint64_t offset; /* in the module's file for a user frame; for other code, the address */
	uint8_t kind;	 /* enum frame_kind */
	uint8_t method;	 /* enum frame_method */
	uint8_t language;
	bool is_return;	  /* the offset is a return address: the call is just before it */
	uint32_t variant; /* tells apart generated code, or folded functions, at one address */

	uint32_t id;
	/* An enum machinery. It is set before the frame's first sample is passed on. */
	uint8_t machinery;

	/* What is known of it. This can arrive after the frame's first use: see EVENT_NAME. */
	uint32_t line_count;
	const struct source_line *lines; /* the innermost inlined function first */
	struct symbol *symbol;
};

/*
 * Whether two frames of a language, with MACHINERY_REPLACEMENT between them, are one call. If the
 * new code has given up, the interpreter may be in a function that was inlined there.
 */
static inline bool frame_replaces(const struct frame *inner, const struct frame *outer)
{
	return inner->language && inner->language == outer->language &&
	       (inner->kind != FRAME_INTERPRETED || inner->symbol == outer->symbol);
}

/* Why a stack goes no further. */
enum stack_end {
	STACK_ROOT,	   /* it reached the start of the thread or of a fibre */
	STACK_KERNEL_ONLY, /* the thread has no user stack */
	STACK_TRUNCATED,   /* the copy ended first */
	STACK_DEPTH_LIMIT,
	STACK_UNREADABLE, /* it needed a page that could not be copied */
	STACK_NO_MODULE,  /* no mapping has the address, or its file is missing or another build */
	STACK_NO_RULE,	  /* nothing says how to leave the last frame */
	STACK_END_COUNT,
};

struct stack {
	struct frame *const *frames; /* the leaf first, and kernel frames before user frames */
	uint32_t depth;
	enum stack_end end;
	/*
	 * If truncated: the copy that would have been enough, or 0. It is no more than was allowed
	 * if the frames go on in another stack, which was not copied.
	 */
	uint32_t needed_bytes;
};

/* An offset within the instruction that the frame is executing: the one to look names up by. */
static inline uint64_t frame_code_offset(const struct frame *frame)
{
	return frame->offset - frame->is_return;
}

/* The offset that perf has for the frame: the call's, except in a chain from the kernel. */
static inline uint64_t frame_perf_offset(const struct frame *frame)
{
	return frame->method == FOUND_BY_KERNEL ? frame->offset : frame_code_offset(frame);
}

/* The name to show, or NULL. */
static inline const char *symbol_label(const struct symbol *symbol)
{
	if (!symbol)
		return NULL;
	return symbol->demangled ? symbol->demangled : symbol->name;
}

/* Keeps at most @max_depth of the innermost frames, unless that is 0. */
static inline void stack_limit(struct stack *stack, uint32_t max_depth)
{
	if (max_depth && stack->depth > max_depth)
		*stack = (struct stack){ stack->frames, max_depth, STACK_DEPTH_LIMIT };
}

/* Drops up to @count of the innermost frames. */
static inline void stack_skip(struct stack *stack, uint32_t count)
{
	count = MIN(count, stack->depth);
	if (count)
		stack->frames += count;
	stack->depth -= count;
}

static inline bool stack_end_is_whole(enum stack_end end)
{
	return end == STACK_ROOT || end == STACK_KERNEL_ONLY;
}

static inline bool stack_has_kind(const struct stack *stack, enum frame_kind kind)
{
	for (uint32_t i = 0; i < stack->depth; i++) {
		if (stack->frames[i]->kind == kind)
			return true;
	}
	return false;
}

static inline bool stack_is_unsampled(const struct stack *stack)
{
	return stack->depth == 1 && stack->frames[0]->kind == FRAME_UNMAPPED &&
	       strcmp(stack->frames[0]->module->path, NAME_UNSAMPLED) == 0;
}

/* The word for it in every output: "root", "kernel_only" and so on. */
const char *stack_end_name(enum stack_end end);

/* Likewise: "registers", "cfi" and so on. */
const char *frame_method_name(enum frame_method method);
