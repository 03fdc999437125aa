#include "pipeline/unwind/generated_code.h"

#include "modules/jit/jit.h"

/* How long anonymous code is taken to stay as it was read. */
#define CODE_LIFETIME_NS NS_PER_S
/* The same, once a process has said that it has loaded more. */
#define SHORT_CODE_LIFETIME_NS (10 * NS_PER_MS)
/* Once a sample is in code that is newer than the copy. */
#define LACKING_CODE_LIFETIME_NS NS_PER_MS
/* Once a stack has ended in it, perhaps because it has been replaced. */
#define DOUBTED_CODE_LIFETIME_NS (50 * NS_PER_MS)

/* This goes by the events' times, so that a replay forgets code when the recorder did. */
static void expire_code(struct generated_code *self, uint64_t time_ns)
{
	if (likely(time_ns < self->expiry_ns))
		return;
	self->expiry_ns = time_ns + CODE_LIFETIME_NS;
	self->cleared_ns = time_ns;
	unwinder_expire(self->unwinder);
	code_pages_expire(&self->pages);
}

static void shorten_code_life(struct generated_code *self, uint64_t lifetime_ns)
{
	self->expiry_ns = MIN(self->expiry_ns, self->cleared_ns + lifetime_ns);
}

/* The part of an excerpt that is generated code, which may be empty. */
static struct code_event generated_part(const struct space *space,
					const struct code_excerpt *excerpt)
{
	uint64_t start = excerpt->address, end = start + CODE_EXCERPT_SIZE;
	const struct mapping *first = space_find(space, start), *last = space_find(space, end - 1);

	if (!first || first->kind != FRAME_JIT)
		start = last && last->kind == FRAME_JIT ? last->start : end;
	else if (!last || last->kind != FRAME_JIT)
		end = first->end;
	return (struct code_event){ .address = start,
				    .bytes = excerpt->bytes + (start - excerpt->address),
				    .size = end - start };
}

/* A function may reach into the pages on either side, so those are forgotten too. */
static void forget_code_near(struct generated_code *self, uint64_t address)
{
	uint64_t page = address - address % SNAPSHOT_PAGE_SIZE;
	uint64_t start = excess(page, SNAPSHOT_PAGE_SIZE), end = page + 2 * SNAPSHOT_PAGE_SIZE;

	code_pages_expire_range(&self->pages, start, end);
	unwinder_expire_range(self->unwinder, start, end);
}

/* Makes the copy of the code agree with what the sample has brought. */
static void take_excerpts(struct generated_code *self, const struct sample *sample)
{
	bool has_changed = false;

	for (uint32_t i = 0; i < sample->excerpt_count; i++) {
		const struct code_event code = generated_part(sample->space, &sample->excerpts[i]);

		if (!code_pages_match(&self->pages, &code)) {
			forget_code_near(self, code.address + code.size / 2);
			has_changed = true;
		}
	}
	for (uint32_t i = 0; has_changed && i < sample->excerpt_count; i++) {
		const struct code_event code = generated_part(sample->space, &sample->excerpts[i]);

		code_pages_patch(&self->pages, &code);
	}
}

void generated_code_prepare(struct generated_code *self, const struct event *event)
{
	const struct snapshot *snapshot = event->sample.snapshot;
	struct code_pages *code = &self->pages;

	code->jit = event->sample.jit;
	code->time_ns = event->time_ns;
	code->pid = event->pid;
	code->tid = event->tid;
	if (code->jit && jit_pass_time(event->sample.jit, event->time_ns))
		shorten_code_life(self, SHORT_CODE_LIFETIME_NS);
	if (code->jit && code->is_live && snapshot && !event->sample.excerpt_count &&
	    code_pages_are_blank(code, snapshot_pc(snapshot)))
		shorten_code_life(self, LACKING_CODE_LIFETIME_NS);
	expire_code(self, event->time_ns);
	if (code->jit && event->sample.space)
		take_excerpts(self, &event->sample);
}

void generated_code_review(struct generated_code *self, const struct stack *stack)
{
	if (stack->end == STACK_NO_RULE && stack->depth &&
	    stack->frames[stack->depth - 1]->kind == FRAME_JIT)
		shorten_code_life(self, DOUBTED_CODE_LIFETIME_NS);
}

struct error *generated_code_add(struct generated_code *self, const struct event *event)
{
	const struct code_event *code = &event->code;

	expire_code(self, event->time_ns);
	unwinder_expire_range(self->unwinder, code->address,
			      code->address + MAX(code->size, code->cfi.code_size));
	return code_pages_add(&self->pages, event);
}
