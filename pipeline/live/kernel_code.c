#include "pipeline/live/kernel_code.h"

#include "core/text.h"

/* The first that matches counts. */
static const struct {
	const char *prefix;
	enum code_kind kind;
} known[] = {
	{ "bpf_prog_", CODE_TRACER },
	{ "bpf_trace_run", CODE_TRACER },
	{ "__bpf_trace_", CODE_TRACER },
	{ "__traceiter_", CODE_TRACER },
	{ "asm_common_interrupt", CODE_INTERRUPT_ENTRY },
	{ "asm_sysvec_", CODE_INTERRUPT_ENTRY },
	{ "el0t_64_irq", CODE_INTERRUPT_ENTRY },
	{ "el1h_64_irq", CODE_INTERRUPT_ENTRY },
	/* The same two, before Linux 5.14. */
	{ "el0_irq", CODE_INTERRUPT_ENTRY },
	{ "el1_irq", CODE_INTERRUPT_ENTRY },
	{ "futex_wait_multiple", CODE_FUTEX_VECTOR_WAIT },
	{ "__do_sys_futex_waitv", CODE_FUTEX_VECTOR_WAIT },
	{ "__se_sys_futex_waitv", CODE_FUTEX_VECTOR_WAIT },
	{ "__x64_sys_futex_waitv", CODE_FUTEX_VECTOR_WAIT },
	{ "__ia32_sys_futex_waitv", CODE_FUTEX_VECTOR_WAIT },
	{ "__arm64_sys_futex_waitv", CODE_FUTEX_VECTOR_WAIT },
	{ "futex_wait", CODE_FUTEX_WAIT },
	{ "__futex_wait", CODE_FUTEX_WAIT },
	{ "futex_lock_pi", CODE_FUTEX_WAIT },
	{ "wait_for_completion_interruptible", CODE_INTERRUPTIBLE_WAIT },
	{ "mutex_lock_interruptible", CODE_INTERRUPTIBLE_WAIT },
	{ "__mutex_lock_interruptible", CODE_INTERRUPTIBLE_WAIT },
	{ "down_read_interruptible", CODE_INTERRUPTIBLE_WAIT },
	{ "msleep_interruptible", CODE_INTERRUPTIBLE_WAIT },
	/* I/O, of the page cache, the block layer and file systems. */
	{ "io_schedule", CODE_UNINTERRUPTIBLE_WAIT },
	{ "wb_wait_for_completion", CODE_UNINTERRUPTIBLE_WAIT },
	{ "jbd2_log_wait_commit", CODE_UNINTERRUPTIBLE_WAIT },
	{ "wait_transaction_locked", CODE_UNINTERRUPTIBLE_WAIT },
	{ "xlog_wait_on_iclog", CODE_UNINTERRUPTIBLE_WAIT },
	{ "xlog_cil_force_", CODE_UNINTERRUPTIBLE_WAIT },
	{ "rpc_wait_bit_killable", CODE_UNINTERRUPTIBLE_WAIT },
	/* The kernel's own locks and pauses. A completion also ends vfork(2). */
	{ "wait_for_completion", CODE_UNINTERRUPTIBLE_WAIT },
	{ "__mutex_lock", CODE_UNINTERRUPTIBLE_WAIT },
	{ "rwsem_down_", CODE_UNINTERRUPTIBLE_WAIT },
	{ "percpu_rwsem_wait", CODE_UNINTERRUPTIBLE_WAIT },
	{ "synchronize_rcu", CODE_UNINTERRUPTIBLE_WAIT },
	{ "schedule_timeout_uninterruptible", CODE_UNINTERRUPTIBLE_WAIT },
	{ "schedule_timeout_killable", CODE_UNINTERRUPTIBLE_WAIT },
	{ "msleep", CODE_UNINTERRUPTIBLE_WAIT },
};

void kernel_code_init(struct kernel_code *code, const char *kallsyms_path)
{
	*code = (struct kernel_code){
		.namer = { .catalog = &code->names, .kallsyms_path = kallsyms_path },
	};
}

void kernel_code_deinit(struct kernel_code *code)
{
	namer_deinit(&code->namer);
	catalog_deinit(&code->names);
	map_deinit(&code->kinds);
}

static enum code_kind kind_of(const struct symbol *symbol)
{
	for (size_t i = 0; symbol && i < ARRAY_SIZE(known); i++) {
		if (text_starts_with(symbol->name, known[i].prefix))
			return known[i].kind;
	}
	return CODE_OTHER;
}

struct error *kernel_code_classify(struct kernel_code *code, uint64_t address, enum code_kind *kind)
{
	struct frame frame = { .offset = address | code->kernel_ones,
			       .kind = FRAME_KERNEL,
			       .is_return = true };

	*kind = map_get_number(&code->kinds, frame.offset);
	if (likely(*kind))
		return NULL;
	TRY(namer_name(&code->namer, &frame));
	*kind = kind_of(frame.symbol);
	TRY_ALLOC(map_set_number(&code->kinds, frame.offset, *kind));
	return NULL;
}
