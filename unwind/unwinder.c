#include "unwind/unwinder.h"

#include "core/stack_pages.h"
#include "unwind/analysis/callees.h"
#include "unwind/step.h"

#define CACHE_LINE_SIZE 64
#define NULL_PAGE_SIZE 4096 /* no code is ever mapped there */
#define FETCH_AHEAD_BYTES (2 * KIB)

struct unwinder {
	/* The memory that each walk uses. */
	VECTOR(struct frame *) frames;
	VECTOR(struct frame_position) positions;
	VECTOR(const struct rule *) rules;
	struct sites sites;
	uint64_t pointer_auth_mask;
	struct unwind_hook *hook;
};

struct unwinder *unwinder_new(struct catalog *catalog, struct store *store,
			      struct code_source *source, struct unwind_extensions extensions)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (unwinder) {
		unwinder->sites.catalog = catalog;
		unwinder->sites.store = store;
		unwinder->sites.source = source;
		unwinder->sites.extensions = extensions;
	}
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	vector_deinit(&unwinder->frames);
	vector_deinit(&unwinder->positions);
	vector_deinit(&unwinder->rules);
	sites_deinit(&unwinder->sites);
	free(unwinder);
}

void unwinder_expire(struct unwinder *unwinder)
{
	sites_expire(&unwinder->sites);
}

void unwinder_expire_range(struct unwinder *unwinder, uint64_t start, uint64_t end)
{
	sites_expire_range(&unwinder->sites, start, end);
}

void unwinder_forget(struct unwinder *unwinder)
{
	sites_expire(&unwinder->sites);
	site_table_clear(&unwinder->sites.table);
}

void unwinder_hide_cfi(struct unwinder *unwinder)
{
	unwinder->sites.hides_cfi = true;
}

void unwinder_set_pointer_auth_mask(struct unwinder *unwinder, uint64_t mask)
{
	unwinder->pointer_auth_mask = mask;
}

void unwinder_set_hook(struct unwinder *unwinder, struct unwind_hook *hook)
{
	unwinder->sites.hook = unwinder->hook = hook;
}

/*
 * The bits of a return address that are no signature. If the recording does not say, they are those
 * that some mapping uses.
 */
static uint64_t find_code_mask(const struct unwinder *unwinder, const struct abi *abi,
			       const struct space *space)
{
	const uint64_t least = BIT(39) - 1; /* the addresses of a phone, which has the fewest */
	uint64_t highest = least;

	if (!abi || !abi->tag_bits)
		return abi ? abi_word_mask(abi) : UINT64_MAX;
	if (unwinder->pointer_auth_mask)
		return ~(unwinder->pointer_auth_mask | abi->tag_bits);
	if (space && space->mappings.count)
		highest |= space->mappings.items[space->mappings.count - 1].end - 1;
	return UINT64_MAX >> __builtin_clzll(highest);
}

static struct error *begin(struct unwinder *unwinder, struct walk *walk, struct unwound *result)
{
	walk->result = result;
	walk->mode_bit = walk->abi ? walk->abi->mode_bit : 0;
	TRY_ALLOC(vector_reserve(&unwinder->frames, walk->max_depth) &&
		  vector_reserve(&unwinder->positions, walk->max_depth) &&
		  vector_reserve(&unwinder->rules, walk->max_depth));
	walk->sites = &unwinder->sites;
	walk->frames = unwinder->frames.items;
	walk->positions = unwinder->positions.items;
	walk->rules = unwinder->rules.items;
	*result = (struct unwound){ .stack.frames = walk->frames, .positions = walk->positions };
	return NULL;
}

/* Adds an address that the sample itself gave. It makes a frame even if it is in no mapping. */
static struct error *push_given(struct walk *walk, struct site_key site, uint64_t stack_pointer)
{
	TRY(walk_find_site(walk, site, &walk->site));
	if (!walk->site.frame) {
		bool is_null_call = walk->snapshot && walk->abi && site.address < NULL_PAGE_SIZE;

		TRY(sites_make_unmapped(walk->sites, is_null_call ? walk->abi->entry_rule : NULL,
					&walk->site));
		walk->result->unmapped_address = site.address;
	}
	walk_push(walk, &walk->site, stack_pointer);
	return NULL;
}

/*
 * A return to an address that has failed its authentication faults with the signature's bits in the
 * program counter. The thread is then in the caller.
 */
static struct error *push_leaf(struct walk *walk, uint64_t address, uint64_t code_mask,
			       uint64_t stack_pointer)
{
	if (unlikely(address & ~code_mask) && !space_find(walk->space, address) &&
	    space_find(walk->space, address & code_mask))
		address &= code_mask;
	return push_given(walk, (struct site_key){ address, FOUND_IN_REGISTERS }, stack_pointer);
}

static uint64_t load_from_pages(const struct stack_pages *pages, uint64_t address)
{
	uint64_t value;

	stack_pages_read(pages, address, &value, sizeof(value));
	return value;
}

/*
 * Loads 64 bits, which the caller masks to a word. A missing page reads as zeros, which lead to no
 * caller, and the slow path then finds out why.
 */
static inline bool load(const struct snapshot_range *range, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - range->address;

	if (unlikely(offset >= range->size || range->size - offset < sizeof(*value)))
		return false;
	if (unlikely(range->pages))
		*value = load_from_pages(range->pages, address);
	else
		memcpy(value, range->bytes + offset, sizeof(*value));
	return true;
}

/*
 * Each step has to wait for the word that it loads, and a snapshot is seldom in this core's cache.
 * So its lines are asked for ahead of the walk, all at once.
 */
static inline void fetch_ahead(const struct snapshot_range *range, uint64_t address,
			       size_t *fetched)
{
	size_t offset = address - range->address;

	if (unlikely(range->pages))
		return;
	*fetched = MAX(*fetched, offset);
	for (; *fetched < MIN(offset + FETCH_AHEAD_BYTES, range->size); *fetched += CACHE_LINE_SIZE)
		__builtin_prefetch(range->bytes + *fetched);
}

/* Takes steps for as long as the rules are simple and all goes well. The state is up to date. */
static struct error *run_fast(struct walk *walk)
{
	const struct abi *abi = walk->abi;
	uint64_t sp = walk->state.registers[abi->stack_pointer], fp = 0;
	const struct snapshot_range range = walk_range_at(walk, sp);
	const struct rule *rule = walk->site.rule;
	const uint64_t address_mask = abi_word_mask(abi) & ~abi->tag_bits;
	const uint64_t code_mask = walk->state.code_mask;
	size_t fetched = 0;

	if (unlikely(!(walk->state.known & BIT(abi->stack_pointer))))
		return NULL;
	frame_state_register(&walk->state, abi->frame_pointer, &fp);
	while (rule && rule->is_simple && walk->depth < walk->max_depth) {
		uint64_t cfa = (rule->cfa.base == abi->stack_pointer ? sp : fp & address_mask) +
			       rule->cfa.offset;
		struct site_key key = { .method = rule->method, .is_return = true };
		const struct site *caller;
		struct site found;

		fetch_ahead(&range, sp, &fetched);
		if (cfa <= sp || !load(&range, cfa + rule->return_address.offset, &key.address) ||
		    (rule->frame_pointer_offset &&
		     !load(&range, cfa + rule->frame_pointer_offset, &fp)))
			break;
		key.address &= code_mask;
		caller = sites_peek(walk->sites, walk->space, key);
		if (unlikely(!caller)) {
			TRY(walk_find_site(walk, key, &found));
			caller = &found;
		}
		if (unlikely(!caller->is_plausible))
			break;
		walk->rules[walk->depth - 1] = rule;
		walk->site = *caller;
		walk_push(walk, caller, cfa);
		rule = caller->rule;
		sp = cfa;
	}
	return NULL;
}

struct error *unwinder_walk(struct unwinder *unwinder, const struct space *space,
			    const struct snapshot *snapshot, uint32_t max_depth,
			    struct unwound *result)
{
	const struct arch_registers *names = arch_registers(snapshot->arch);
	struct walk walk = {
		abi_of(snapshot->arch), space, snapshot, .max_depth = max_depth, .state_depth = 1,
		.hook = unwinder->hook
	};
	const uint64_t code_mask = find_code_mask(unwinder, walk.abi, space);

	TRY(begin(unwinder, &walk, result));
	TRY(push_leaf(&walk, snapshot->registers[names->program_counter], code_mask,
		      snapshot->registers[names->stack_pointer]));
	if (walk.abi)
		frame_state_init(&walk.state, walk.abi, walk.snapshot, code_mask);
	else
		walk_end(&walk, STACK_NO_RULE);
	while (!walk.has_ended) {
		if (likely(!walk.hook))
			TRY(run_fast(&walk));
		TRY(step_take(&walk));
	}
	return NULL;
}

struct error *unwinder_check_entries(struct unwinder *unwinder, const struct space *space,
				     enum arch arch, struct unwound *result)
{
	struct stack *stack = &result->stack;

	for (uint32_t i = 1; i < stack->depth; i++) {
		const struct frame *caller = stack->frames[i];
		const struct site_key key = { result->positions[i].address, .is_return = true };
		bool may_enter = true;
		struct location at;

		if (stack->frames[i - 1]->kind != FRAME_JIT || caller->kind != FRAME_USER ||
		    !caller->is_return)
			continue;
		TRY(sites_locate(&unwinder->sites, abi_of(arch), space, key, &at));
		if (at.cache && at.abi->add_mode)
			TRY(at.abi->add_mode(&at.code, &at.address));
		if (at.cache)
			TRY(callees_may_leave_code(&at, &may_enter));
		if (!may_enter) {
			*stack = (struct stack){ stack->frames, i, STACK_NO_RULE };
			result->unmapped_address = 0;
		}
	}
	return NULL;
}

/* Adds the caller of a leaf that has no frame record, which the chain has therefore skipped. */
static struct error *push_link(struct walk *walk, uint64_t link)
{
	const struct rule *rule;
	struct site caller;

	TRY(walk_need_rule(walk, &walk->site));
	rule = walk->site.rule;
	if (!link || !rule || walk->abi->pushed_by_call || rule->is_root ||
	    rule->return_address.kind != PLACE_SUM ||
	    rule->return_address.base != walk->abi->link_register)
		return NULL;
	TRY(walk_find_site(walk, (struct site_key){ link, rule->method, .is_return = true },
			   &caller));
	if (caller.is_plausible) {
		walk->site = caller;
		walk_push(walk, &caller, 0);
	}
	return NULL;
}

/*
 * In generated code a return address need not follow a call: an interpreter can push one and jump.
 */
static bool stays_in_generated_code(const struct walk *walk)
{
	return walk->site.frame && walk->site.frame->kind == FRAME_JIT &&
	       walk->frames[walk->depth - 1]->kind == FRAME_JIT;
}

/* A chain has its kernel's architecture. Only the files of a process tell that it is 32-bit. */
static struct error *correct_arch(struct store *store, const struct space *space, enum arch *arch)
{
	if (!space || space_last_within(space, BIT(32), UINT64_MAX))
		return NULL;
	space_for_each(mapping, space) {
		struct image *image = mapping->image;

		if (!image && mapping->kind == FRAME_USER)
			TRY(store_find_and_keep(store, mapping->module, &image));
		if (image) {
			*arch = arch_is_32_bit(image->arch) ? image->arch : *arch;
			break;
		}
	}
	return NULL;
}

static struct error *begin_chain(struct unwinder *unwinder, const struct address_chain *chain,
				 struct walk *walk, struct unwound *result)
{
	enum arch arch = chain->arch;

	TRY(correct_arch(unwinder->sites.store, walk->space, &arch));
	walk->abi = abi_of(arch);
	walk->state.code_mask = find_code_mask(unwinder, walk->abi, walk->space);
	walk->max_depth = chain->depth + 1;
	return begin(unwinder, walk, result);
}

struct error *unwinder_check_chain(struct unwinder *unwinder, const struct space *space,
				   const struct address_chain *chain, struct unwound *result)
{
	struct walk walk = { .space = space };

	TRY(begin_chain(unwinder, chain, &walk, result));
	if (chain->depth)
		TRY(push_leaf(&walk, chain->addresses[0], walk.state.code_mask, 0));
	TRY(push_link(&walk, chain->link_register & walk.state.code_mask));
	for (uint32_t next = 1; !walk.site.rule || !walk.site.rule->is_root; next++) {
		struct site_key key = { .method = FOUND_BY_FRAME_POINTER, .is_return = true };

		/* The chain does not cross from a scheduler's stack to its coroutine's. */
		if (walk.site.rule && walk.site.rule->resumes_coroutine) {
			walk_end(&walk, STACK_NO_RULE);
			return NULL;
		}
		if (next >= chain->depth) {
			walk_end(&walk, chain->end);
			return NULL;
		}
		key.address = chain->addresses[next] & walk.state.code_mask;
		TRY(walk_find_site(&walk, key, &walk.site));
		if (!walk.site.is_plausible && !stays_in_generated_code(&walk)) {
			walk_end(&walk, STACK_NO_RULE);
			return NULL;
		}
		walk_push(&walk, &walk.site, 0);
	}
	walk_end(&walk, STACK_ROOT);
	return NULL;
}

struct error *unwinder_keep_chain(struct unwinder *unwinder, const struct space *space,
				  const struct address_chain *chain, bool are_calls,
				  struct unwound *result)
{
	struct walk walk = { .space = space };

	TRY(begin_chain(unwinder, chain, &walk, result));
	for (uint32_t i = 0; i < chain->depth; i++) {
		struct site_key key = { chain->addresses[i], FOUND_BY_KERNEL, i > 0 && !are_calls };

		/* A bad chain may hold pointers to functions, which are not return addresses. */
		TRY(walk_find_site(&walk, key, &walk.site));
		key.is_return &= walk.site.is_plausible;
		TRY(push_given(&walk, key, 0));
		if (i == 0 && !are_calls)
			TRY(push_link(&walk, chain->link_register & walk.state.code_mask));
	}
	walk_end(&walk, walk.site.rule && walk.site.rule->is_root ? STACK_ROOT : chain->end);
	return NULL;
}
