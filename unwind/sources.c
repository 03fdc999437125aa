#include "unwind/sources.h"

#include "unwind/analysis/analysis.h"
#include "unwind/arm/exidx.h"
#include "unwind/cfi.h"
#include "unwind/cfi_check.h"

static struct error *ask_extensions(const struct location *at, struct rule *rule, bool *found)
{
	for_each_extension(extension, at->extensions) {
		if (!*found && extension->find_rule)
			TRY(extension->find_rule(at, rule, found));
	}
	return NULL;
}

static struct error *analyse(const struct location *at, struct rule *rule, bool *found)
{
	return analysis_derive(at, CERTAINTY_GUESSED, rule, found);
}

void sources_make_record_rule(const struct abi *abi, struct frame_record record, struct rule *rule)
{
	rule_init(rule, FOUND_BY_FRAME_POINTER);
	rule->cfa = place_sum(record.frame_pointer, record.return_offset + abi->word_size);
	rule->return_address = place_at(PLACE_CFA, -abi->word_size);
	rule->lost_registers = abi->callee_saved;
	rule_save(rule, record.frame_pointer, place_at(PLACE_CFA, -2 * abi->word_size));
}

/*
 * The frame pointer points at the caller's saved one, and the return address is the next word. A
 * JIT compiler that keeps frame pointers has set one up before any call. In other code the register
 * may still be a caller's, so the rule is kept off the fast path, and step.c checks it.
 */
static struct error *follow_frame_pointer(const struct location *at, struct rule *rule, bool *found)
{
	const struct abi *abi = at->abi;

	sources_make_record_rule(
		abi, (struct frame_record){ 0, abi->frame_pointer, abi->word_size }, rule);
	if (at->is_return && !at->code.image) {
		rule->certainty = CERTAINTY_LIKELY;
		/* With a link register, frame_record.h has more to do than the fast path can. */
		if (abi->pushed_by_call)
			rule_finish(rule, abi);
	}
	*found = true;
	return NULL;
}

/* Of the sources of one method, the first that finds a rule decides, even if its check fails. */
static const struct rule_source {
	enum frame_method method;
	/* Makes @rule and sets @found, which is false at first, if the source covers @at. */
	struct error *(*find)(const struct location *at, struct rule *rule, bool *found);
	/* Optional. Clears @holds if the rule is not to be used. */
	struct error *(*check)(const struct location *at, struct rule *rule, bool *holds);
} sources[] = {
	{ FOUND_BY_CFI, ask_extensions },
	{ FOUND_BY_CFI, cfi_find_in_eh_frame, cfi_check },
	{ FOUND_BY_CFI, cfi_find_in_debug_frame, cfi_check },
	{ FOUND_BY_CFI, arm_exidx_find, cfi_check },
	{ FOUND_BY_ANALYSIS, analyse },
	{ FOUND_BY_FRAME_POINTER, follow_frame_pointer },
};

static struct error *make(const struct location *at, enum frame_method method, struct rule *rule,
			  bool *found)
{
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
		if (sources[i].method == method)
			TRY(sources[i].find(at, rule, found));
		if (*found)
			return sources[i].check ? sources[i].check(at, rule, found) : NULL;
	}
	return NULL;
}

struct error *sources_find(const struct location *at, enum frame_method method,
			   const struct rule **rule)
{
	static const char no_rule; /* stands in the map for that answer */
	struct map *rules = &at->cache->facts.rules[method];
	uint64_t key = at->address << 1 | at->is_return;
	const void *known = map_get(rules, key);

	if (!known) {
		bool found = false;
		struct rule fresh;

		TRY(make(at, method, &fresh, &found));
		known = found ? rule_cache_intern(at->cache, &fresh, rule_size(&fresh)) : &no_rule;
		TRY_ALLOC(known && map_set(rules, key, known));
	}
	*rule = known == &no_rule ? NULL : known;
	return NULL;
}

struct error *sources_find_next(const struct location *at, enum frame_method tried,
				const struct rule **rule)
{
	bool is_untried = tried == FOUND_IN_REGISTERS;

	*rule = NULL;
	for (size_t i = 0; at->cache && !*rule && i < ARRAY_SIZE(sources); i++) {
		if (sources[i].method == tried)
			is_untried = true;
		else if (is_untried)
			TRY(sources_find(at, sources[i].method, rule));
	}
	return NULL;
}
