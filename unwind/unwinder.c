#include "unwind/unwinder.h"

#include "unwind/machine.h"
#include "unwind/sites.h"

struct unwinder {
	/* The stack so far. All three have room for the same number of frames. */
	VECTOR(struct frame *) frames;
	VECTOR(struct frame_position) positions;
	VECTOR(const struct rule *) rules; /* by which each frame was left */
	struct sites sites;
};

/*
 * The fast path follows only the stack and frame pointers. When a rule needs more, the machine
 * catches up by running the rules of the frames in between, so each is run twice at most.
 */
struct walk {
	struct unwinder *unwinder;
	const struct abi *abi;
	const struct space *space;
	const struct snapshot *snapshot;
	uint32_t max_depth;

	uint32_t depth;
	struct site site; /* of the outermost frame so far */
	struct machine machine;
	uint32_t machine_depth; /* the depth at which the machine was in the outermost frame */

	bool has_ended;
	struct unwound *result;
};

/* What came of trying a rule. */
struct attempt {
	const struct rule *rule;
	enum machine_result result;
	struct machine machine; /* in the caller, if the result is good... */
	struct site site;	/* ...and where that is */
};

struct unwinder *unwinder_new(struct catalog *catalog, struct store *store,
			      struct code_source *source)
{
	struct unwinder *unwinder = calloc(1, sizeof(*unwinder));

	if (unwinder) {
		unwinder->sites.catalog = catalog;
		unwinder->sites.store = store;
		unwinder->sites.source = source;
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

static struct error *begin(struct unwinder *unwinder, uint32_t max_depth, struct unwound *result)
{
	TRY_ALLOC(vector_reserve(&unwinder->frames, max_depth) &&
		  vector_reserve(&unwinder->positions, max_depth) &&
		  vector_reserve(&unwinder->rules, max_depth));
	*result = (struct unwound){ .stack.frames = unwinder->frames.items,
				    .positions = unwinder->positions.items };
	return NULL;
}

static void end(struct walk *walk, enum stack_end reason)
{
	walk->result->stack.depth = walk->depth;
	walk->result->stack.end = reason;
	walk->has_ended = true;
}

static inline void push(struct walk *walk, const struct site *site, uint64_t stack_pointer)
{
	walk->unwinder->frames.items[walk->depth] = site->frame;
	walk->unwinder->positions.items[walk->depth++] =
		(struct frame_position){ site->address, stack_pointer };
}

static struct error *find_site(struct walk *walk, struct site_key key, struct site *site)
{
	return sites_find(&walk->unwinder->sites, walk->abi, walk->space, key, site);
}

/* The leaf is a fact, so it is a frame even if it is in no mapping. */
static struct error *push_leaf(struct walk *walk, uint64_t address, uint64_t stack_pointer)
{
	TRY(find_site(walk, (struct site_key){ address, FOUND_IN_REGISTERS }, &walk->site));
	if (!walk->site.frame) {
		struct catalog *catalog = walk->unwinder->sites.catalog;
		struct frame key = { .module = catalog_module(catalog, MODULE_UNKNOWN, NULL),
				     .offset = address,
				     .kind = FRAME_UNMAPPED };

		walk->site.frame = key.module ? catalog_frame(catalog, &key) : NULL;
		TRY_ALLOC(walk->site.frame);
		walk->result->unmapped_address = address;
	}
	push(walk, &walk->site, stack_pointer);
	return NULL;
}

/* A missing page reads as zeros, which lead nowhere, and the slow path then finds out why. */
static inline bool load(const struct snapshot_range *range, uint64_t address, uint64_t *value)
{
	uint64_t offset = address - range->address;

	if (unlikely(offset >= range->size || range->size - offset < sizeof(*value)))
		return false;
	memcpy(value, range->bytes + offset, sizeof(*value));
	return true;
}

static struct snapshot_range range_at(const struct snapshot *snapshot, uint64_t address)
{
	for (uint32_t i = 0; i < snapshot->range_count; i++) {
		if (address - snapshot->ranges[i].address < snapshot->ranges[i].size)
			return snapshot->ranges[i];
	}
	return (struct snapshot_range){ 0 };
}

/* Takes steps for as long as the rules are simple and all goes well. The machine is up to date. */
static struct error *run_fast(struct walk *walk)
{
	const struct abi *abi = walk->abi;
	uint64_t sp = walk->machine.registers[abi->stack_pointer], fp = 0;
	const struct snapshot_range range = range_at(walk->snapshot, sp);
	const struct rule *rule = walk->site.rule;

	machine_register(&walk->machine, abi->frame_pointer, &fp);
	while (rule && rule->is_simple && walk->depth < walk->max_depth) {
		uint64_t cfa = (rule->cfa.base == abi->stack_pointer ? sp : fp) + rule->cfa.offset;
		struct site_key key = { .method = rule->method, .is_return = true };
		const struct site *caller;
		struct site found;

		if (cfa <= sp || !load(&range, cfa + rule->return_address.offset, &key.address) ||
		    (rule->frame_pointer_offset &&
		     !load(&range, cfa + rule->frame_pointer_offset, &fp)))
			break;
		caller = sites_peek(&walk->unwinder->sites, walk->space, key);
		if (unlikely(!caller)) {
			TRY(find_site(walk, key, &found));
			caller = &found;
		}
		if (unlikely(!caller->is_credible))
			break;
		walk->unwinder->rules.items[walk->depth - 1] = rule;
		walk->site = *caller;
		push(walk, caller, cfa);
		rule = caller->rule;
		sp = cfa;
	}
	return NULL;
}

/* These steps cannot fail: the fast path has read what they need. */
static void catch_up(struct walk *walk)
{
	for (; walk->machine_depth < walk->depth; walk->machine_depth++) {
		struct machine callee = walk->machine;

		machine_step(&callee, walk->unwinder->rules.items[walk->machine_depth - 1],
			     &walk->machine);
	}
}

/* A caller's frame is above its callee's, unless a signal or a switch of stacks came between. */
static bool makes_progress(const struct walk *walk, const struct attempt *attempt)
{
	uint64_t from = walk->machine.registers[walk->abi->stack_pointer];
	uint64_t to = attempt->machine.registers[walk->abi->stack_pointer];

	if (to > from || attempt->rule->is_signal || (to == from && !walk->site.is_return))
		return true;
	return range_at(walk->snapshot, to).address != range_at(walk->snapshot, from).address;
}

static struct error *try_rule(struct walk *walk, struct attempt *attempt)
{
	const struct rule *rule = attempt->rule;
	struct site_key key = { .method = rule->method, .is_return = !rule->is_signal };

	attempt->site = (struct site){ 0 };
	attempt->result = machine_step(&walk->machine, rule, &attempt->machine);
	if (attempt->result == MACHINE_OK && !makes_progress(walk, attempt))
		attempt->result = MACHINE_UNKNOWN;
	if (attempt->result != MACHINE_OK)
		return NULL;
	key.address = attempt->machine.registers[walk->abi->program_counter];
	return find_site(walk, key, &attempt->site);
}

static void commit(struct walk *walk, const struct attempt *attempt)
{
	if (walk->depth == walk->max_depth) {
		end(walk, STACK_DEPTH_LIMIT);
		return;
	}
	walk->site = attempt->site;
	walk->machine = attempt->machine;
	push(walk, &walk->site, walk->machine.registers[walk->abi->stack_pointer]);
	walk->machine_depth = walk->depth;
}

/* Whether what a rule missed is stack that was not copied, rather than a wild address. */
static bool is_cut_off(const struct walk *walk)
{
	const struct snapshot *snapshot = walk->snapshot;
	uint64_t sp = walk->machine.registers[walk->abi->stack_pointer];
	struct snapshot_range range = range_at(snapshot, sp);
	uint64_t copied = 0, missed = SNAPSHOT_MAX_BYTES;

	if (!range.size)
		return true;
	for (uint32_t i = 0; i < snapshot->range_count; i++)
		copied += snapshot->ranges[i].size;
	if (snapshot->live_bytes)
		missed = snapshot->live_bytes - MIN(copied, snapshot->live_bytes);
	return missed && walk->machine.fault_address - range.address < range.size + missed;
}

/* Ends the walk if no other rule could do better than @attempt did. */
static void end_if_decided(struct walk *walk, const struct attempt *attempt)
{
	if (attempt->result == MACHINE_MISSING) {
		end(walk, STACK_UNREADABLE);
	} else if (attempt->result == MACHINE_OUTSIDE && is_cut_off(walk)) {
		walk->result->stack.needed_bytes = walk->snapshot->live_bytes;
		end(walk, STACK_TRUNCATED);
	} else if (attempt->result == MACHINE_OK && !attempt->site.address &&
		   attempt->rule->method == FOUND_BY_CFI) {
		end(walk, STACK_ROOT);
	}
}

/* No rule was credible. What CFI said stands if it is an address of code. */
static void settle_for(struct walk *walk, const struct attempt *best)
{
	if (best->result != MACHINE_OK || best->rule->method != FOUND_BY_CFI) {
		end(walk, STACK_NO_RULE);
	} else if (best->site.frame) {
		commit(walk, best);
	} else {
		walk->result->unmapped_address = best->site.address;
		end(walk, STACK_NO_MODULE);
	}
}

/* Takes one step, by whichever rule can, or ends the walk. */
static struct error *step(struct walk *walk)
{
	const struct site_key key = { walk->site.address, walk->site.method, walk->site.is_return };
	const struct rule *rule = walk->site.rule;
	struct attempt best, other;

	for (struct attempt *attempt = &best; rule; attempt = &other) {
		if (rule->is_root) {
			end(walk, STACK_ROOT);
			return NULL;
		}
		catch_up(walk);
		attempt->rule = rule;
		TRY(try_rule(walk, attempt));
		if (attempt->site.is_credible) {
			commit(walk, attempt);
			return NULL;
		}
		end_if_decided(walk, attempt);
		if (walk->has_ended)
			return NULL;
		TRY(sites_next_rule(&walk->unwinder->sites, walk->abi, walk->space, key, &rule));
	}
	if (walk->site.rule)
		settle_for(walk, &best);
	else
		end(walk, STACK_NO_MODULE);
	return NULL;
}

struct error *unwinder_walk(struct unwinder *unwinder, const struct space *space,
			    const struct snapshot *snapshot, uint32_t max_depth,
			    struct unwound *result)
{
	const struct arch_registers *names = arch_registers(snapshot->arch);
	struct walk walk = { .unwinder = unwinder,
			     .abi = abi_of(snapshot->arch),
			     .space = space,
			     .snapshot = snapshot,
			     .max_depth = max_depth,
			     .machine_depth = 1,
			     .result = result };

	TRY(begin(unwinder, max_depth, result));
	TRY(push_leaf(&walk, snapshot->registers[names->program_counter],
		      snapshot->registers[names->stack_pointer]));
	if (walk.abi)
		machine_init(&walk.machine, walk.abi, snapshot);
	else
		end(&walk, STACK_NO_RULE);
	while (!walk.has_ended) {
		TRY(run_fast(&walk));
		TRY(step(&walk));
	}
	return NULL;
}

struct error *unwinder_check_chain(struct unwinder *unwinder, const struct space *space,
				   const struct address_chain *chain, struct unwound *result)
{
	struct walk walk = {
		.unwinder = unwinder, .abi = abi_of(chain->arch), .space = space, .result = result
	};

	TRY(begin(unwinder, chain->depth, result));
	if (chain->depth)
		TRY(push_leaf(&walk, chain->addresses[0], 0));
	while (!walk.site.rule || !walk.site.rule->is_root) {
		struct site_key key = { .method = FOUND_BY_FRAME_POINTER, .is_return = true };

		if (walk.depth == chain->depth) {
			end(&walk, chain->end);
			return NULL;
		}
		key.address = chain->addresses[walk.depth];
		TRY(find_site(&walk, key, &walk.site));
		if (!walk.site.is_credible) {
			end(&walk, STACK_NO_RULE);
			return NULL;
		}
		push(&walk, &walk.site, 0);
	}
	end(&walk, STACK_ROOT);
	return NULL;
}
