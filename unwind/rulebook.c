#include "unwind/rulebook.h"

#include "unwind/analysis/analysis.h"
#include "unwind/go.h"

struct image_rulebook {
	struct image_part part;
	struct rulebook book;
};

/* Stands in a map for the answer that there is no rule. */
static const char no_rule;

enum {
	AFTER_CALL = 1,
	AFTER_NO_CALL
};

void rulebook_deinit(struct rulebook *book)
{
	cfi_deinit(&book->cfi);
	callees_deinit(&book->callees);
	for (size_t i = 0; i < ARRAY_SIZE(book->rules); i++)
		map_deinit(&book->rules[i]);
	map_deinit(&book->calls);
	table_deinit(&book->distinct);
	arena_deinit(&book->arena);
	*book = (struct rulebook){ 0 };
}

static void free_part(struct image_part *part)
{
	struct image_rulebook *owner = container_of(part, struct image_rulebook, part);

	rulebook_deinit(&owner->book);
	free(owner);
}

struct rulebook *rulebook_of(struct image *image)
{
	if (!image->parts[IMAGE_RULES]) {
		struct image_rulebook *owner = calloc(1, sizeof(*owner));

		if (!owner)
			return NULL;
		owner->part.free = free_part;
		image->parts[IMAGE_RULES] = &owner->part;
	}
	return &container_of(image->parts[IMAGE_RULES], struct image_rulebook, part)->book;
}

static bool rule_matches(const void *item, const void *key)
{
	return rule_size(item) == rule_size(key) && memcmp(item, key, rule_size(key)) == 0;
}

static const struct rule *intern(struct rulebook *book, const struct rule *rule)
{
	uint64_t hash = hash_bytes(rule, rule_size(rule));
	struct rule *kept = table_find(&book->distinct, hash, rule_matches, rule);

	if (kept)
		return kept;
	kept = arena_copy(&book->arena, rule, rule_size(rule));
	return kept && table_add(&book->distinct, hash, kept) ? kept : NULL;
}

/*
 * The frame pointer points at the caller's, and the return address is the next word. A JIT compiler
 * that keeps frame pointers has set one up before any call. Elsewhere the register may still be a
 * caller's, so the rule is kept off the fast path, and the walker checks it.
 */
static void follow_frame_pointer(const struct spot *spot, struct rule *rule)
{
	const struct abi *abi = spot->abi;

	rule_init(rule, FOUND_BY_FRAME_POINTER);
	rule->cfa = place_sum(abi->frame_pointer, 16);
	rule->return_address = place_at(PLACE_CFA, -8);
	rule->lost_registers = abi->callee_saved;
	rule_save(rule, abi->frame_pointer, place_at(PLACE_CFA, -16));
	if (spot->is_return && !spot->code.image) {
		rule->certainty = CERTAINTY_LIKELY;
		/* With a link register, frame_record.h has more to do than the fast path can. */
		if (abi->pushed_by_call)
			rule_finish(rule, abi);
	}
}

static struct error *analyse(const struct spot *spot, enum certainty least, struct rule *rule,
			     bool *found)
{
	const struct position position = { spot->address, spot->is_return };

	return analysis_derive(spot->abi, &spot->code, &spot->book->callees, &position, least, rule,
			       found);
}

/*
 * Assembly often has CFI that says nothing, and so claims that there is no frame. And the CFI
 * before a signal trampoline that has none is another function's. A stale word on the stack could
 * make either seem right, so such CFI is checked against the code before it is used.
 */
static struct error *check_cfi(const struct spot *spot, const struct rule *cfi, bool *holds)
{
	bool is_frameless = rule_is_frameless(cfi, spot->abi), follows_call = true, found;
	struct rule derived;

	if (spot->is_return && !cfi->is_signal)
		TRY(rulebook_follows_call(spot, &follows_call));
	if (follows_call && (!is_frameless || cfi_leads_to_frame(&spot->book->cfi, spot->abi,
								 spot->address - spot->is_return)))
		return NULL;
	TRY(analyse(spot, spot->is_return && follows_call ? CERTAINTY_LIKELY : CERTAINTY_PROVEN,
		    &derived, &found));
	if (found && follows_call)
		*holds = rule_is_frameless(&derived, spot->abi) && !derived.is_root_in_child;
	else if (found)
		*holds = !derived.is_signal;
	return NULL;
}

/* Whether two rules for one instruction cannot both be right. */
static bool contradicts(const struct rule *derived, const struct rule *cfi, const struct abi *abi)
{
	if (cfi->is_root || cfi->is_signal || cfi->cfa.kind != PLACE_SUM ||
	    derived->cfa.kind != PLACE_SUM)
		return false;
	if (cfi->cfa.base == derived->cfa.base)
		return cfi->cfa.offset != derived->cfa.offset;
	if (rule_is_frameless(cfi, abi))
		return derived->cfa.base == abi->frame_pointer;
	if (cfi->cfa.base != abi->frame_pointer || derived->cfa.base != abi->stack_pointer)
		return false;
	/* A frame pointer that will not be restored is the caller's already. */
	for (unsigned i = 0; i < derived->saved_count; i++) {
		if (derived->saved[i].number == abi->frame_pointer)
			return false;
	}
	return true;
}

/*
 * On arm64, clang before version 15 describes a prologue only at its end, and an epilogue not at
 * all. Before Linux 5.8, the CFI of the signal trampoline leaves out the interrupted function.
 */
static struct error *check_inexact_cfi(const struct spot *spot, const struct rule *cfi, bool *holds)
{
	struct rule derived;
	bool found;

	TRY(analyse(spot, CERTAINTY_LIKELY, &derived, &found));
	if (found)
		*holds = !derived.is_signal && !derived.is_root_in_child &&
			 (derived.is_root ? cfi->is_root || derived.certainty < CERTAINTY_PROVEN
					  : !contradicts(&derived, cfi, spot->abi));
	return NULL;
}

/* glibc's lazy resolver on arm64 leaves out of its frame the two words that the PLT has pushed. */
static bool returns_from_outside(const struct rule *cfi, const struct abi *abi)
{
	const struct place *place = &cfi->return_address;

	return !cfi->is_root && !cfi->is_signal && cfi->cfa.base == abi->stack_pointer &&
	       place->kind == PLACE_AT && place->base == PLACE_CFA && place->offset >= 0;
}

static struct error *make(const struct spot *spot, enum frame_method method, struct rule *rule,
			  bool *found)
{
	if (method == FOUND_BY_ANALYSIS)
		return analyse(spot, CERTAINTY_GUESSED, rule, found);
	if (method == FOUND_BY_FRAME_POINTER) {
		follow_frame_pointer(spot, rule);
		*found = true;
		return NULL;
	}
	if (spot->code.image)
		TRY(go_compile(spot->code.image, spot->abi, spot->address, spot->is_return, rule,
			       found));
	if (*found)
		return NULL;
	if (spot->code.image)
		TRY(cfi_compile(&spot->book->cfi, spot->code.image, spot->abi,
				spot->address - spot->is_return, rule, found));
	else
		TRY(cfi_compile_generated(&spot->book->cfi, spot->code.source, spot->abi,
					  spot->address - spot->is_return, rule, found));
	if (*found && spot->abi->has_inexact_cfi && returns_from_outside(rule, spot->abi))
		*found = false;
	if (*found && spot->abi->has_inexact_cfi && (!spot->is_return || rule->is_signal))
		return check_inexact_cfi(spot, rule, found);
	return *found ? check_cfi(spot, rule, found) : NULL;
}

struct error *rulebook_find(const struct spot *spot, enum frame_method method,
			    const struct rule **rule)
{
	struct map *rules = &spot->book->rules[method];
	uint64_t key = spot->address << 1 | spot->is_return;
	const void *known = map_get(rules, key);

	if (!known) {
		bool found = false;
		struct rule fresh;

		TRY(make(spot, method, &fresh, &found));
		known = found ? (const void *)intern(spot->book, &fresh) : &no_rule;
		TRY_ALLOC(known && map_set(rules, key, known));
	}
	*rule = known == &no_rule ? NULL : known;
	return NULL;
}

struct error *rulebook_follows_call(const struct spot *spot, bool *follows_call)
{
	uint64_t known = map_get_number(&spot->book->calls, spot->address);

	if (!known) {
		known = spot->abi->follows_call(&spot->code, spot->address) ? AFTER_CALL
									    : AFTER_NO_CALL;
		TRY_ALLOC(map_set_number(&spot->book->calls, spot->address, known));
	}
	*follows_call = known == AFTER_CALL;
	return NULL;
}
