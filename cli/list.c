/* `dwprof list`: the events that -e takes on this machine, in the layout of `perf list`. */
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>

#include "cli/cli.h"
#include "core/stream.h"
#include "core/text.h"
#include "sampler/targets/proc.h"
#include "sampler/triggers/counters.h"
#include "sampler/triggers/trigger_set.h"
#include "sampler/triggers/triggers.h"

#define NAME_WIDTH 50

enum kind {
	KIND_HARDWARE,
	KIND_SOFTWARE,
	KIND_CACHE,
	KIND_TRACEPOINT,
	KIND_COUNT,
};

static const struct {
	const char *word, *other_word, *label;
} kinds[KIND_COUNT] = {
	[KIND_HARDWARE] = { "hw", "hardware", "Hardware event" },
	[KIND_SOFTWARE] = { "sw", "software", "Software event" },
	[KIND_CACHE] = { "cache", "hwcache", "Hardware cache event" },
	[KIND_TRACEPOINT] = { "tracepoint", "tracepoints", "Tracepoint event" },
};

/* Events that are made up by the user, and so cannot be listed. */
static const struct {
	const char *form, *label;
} forms[] = {
	{ "rNNN", "Raw hardware event descriptor" },
	{ "kprobe:FUNCTION", "Kernel function" },
	{ "uprobe:FILE:FUNCTION", "Function of a program or library" },
	{ "usdt:FILE:PROVIDER:NAME", "USDT probe" },
};

struct listing {
	/* What was asked for. */
	uint32_t kinds; /* a mask of those that are wanted whole */
	VECTOR(const char *) patterns;
	bool is_raw;

	id_list cpus;
	struct output output;
	size_t count;
	struct error *denial; /* why the first event that this user may not sample is left out */
};

static const struct argp_option options[] = {
	{ "raw-dump", CLI_FIELD(struct listing, is_raw), NULL, 0,
	  "Print only the names, one on each line" },
	{ 0 },
};

static bool add_word(struct listing *listing, const char *word)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		if (strcmp(word, kinds[kind].word) == 0 ||
		    strcmp(word, kinds[kind].other_word) == 0) {
			listing->kinds |= BIT(kind);
			return true;
		}
	}
	return vector_push(&listing->patterns, word);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	if (key == ARGP_KEY_ARG)
		return add_word(state->input, value) ? 0 : ENOMEM;
	return cli_set_field(key, value, state);
}

static const struct argp argp = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[KIND | PATTERN]...",
	.doc = "List the events that this user can sample on this machine.\v"
	       "A KIND is hw, sw, cache or tracepoint. A PATTERN is a part of a name, or a whole "
	       "one with wildcards.\n\n"
	       "Examples:\n"
	       "  dwprof list sw\n"
	       "  sudo dwprof list 'sched:*'",
};

static bool is_wanted(const struct listing *listing, enum kind kind, const char *name)
{
	vector_for_each(pattern, &listing->patterns) {
		if (strcasestr(name, *pattern) || fnmatch(*pattern, name, FNM_CASEFOLD) == 0)
			return true;
	}
	return listing->kinds & BIT(kind);
}

static struct error *add_line(struct listing *listing, const char *name, const char *alias,
			      const char *label)
{
	struct buffer *text = &listing->output.pending;
	size_t end = text->size + strlen("  ") + NAME_WIDTH;

	listing->count++;
	buffer_text(text, listing->is_raw ? "" : "  ");
	text_escape(text, name);
	if (alias)
		buffer_printf(text, "%s%s", listing->is_raw ? "\n" : " OR ", alias);
	if (!listing->is_raw) {
		buffer_repeat(text, ' ', end - MIN(end, text->size));
		buffer_printf(text, " [%s]", label);
	}
	buffer_u8(text, '\n');
	return output_spill(&listing->output);
}

/* Asks the kernel just as `record` would. */
static struct error *try_event(const struct listing *listing, const char *name)
{
	CLEANUP(trigger_set_deinit) struct trigger_set set = { 0 };
	struct sampler_options request = { 0 };
	struct error *error = triggers_parse(name, &request.triggers);

	error = error ?: trigger_set_init(&set, &request, &listing->cpus, &request.pids);
	trigger_plans_deinit(&request.triggers);
	return error;
}

static struct error *add_counter(void *context, const char *name, const char *alias, uint32_t type)
{
	struct listing *listing = context;
	enum kind kind = type == PERF_TYPE_HARDWARE   ? KIND_HARDWARE
			 : type == PERF_TYPE_SOFTWARE ? KIND_SOFTWARE
						      : KIND_CACHE;
	struct error *error;

	if (!is_wanted(listing, kind, name) && !(alias && is_wanted(listing, kind, alias)))
		return NULL;
	error = try_event(listing, name);
	if (!error)
		return add_line(listing, name, alias, kinds[kind].label);
	if (error->code == ENOMEM)
		return error;
	if (error->code == EACCES || error->code == EPERM || error->code == ENOSYS)
		listing->denial = error_first(listing->denial, error);
	else
		error_free(error);
	return NULL;
}

static struct error *add_tracepoint(void *context, const char *system, const char *name)
{
	char whole[2 * NAME_MAX + 2];

	snprintf(whole, sizeof(whole), "%s:%s", system, name);
	return is_wanted(context, KIND_TRACEPOINT, whole)
		       ? add_line(context, whole, NULL, kinds[KIND_TRACEPOINT].label)
		       : NULL;
}

/* A failure is only a warning, since the other kinds of event can still be listed. */
static struct error *add_tracepoints(struct listing *listing)
{
	OWNED(error_free) struct error *error = tracepoints_list(add_tracepoint, listing);

	if (!error || error->code == ENOMEM || error->code == EPIPE ||
	    listing->kinds == BIT(KIND_TRACEPOINT))
		return TAKE(error);
	notes_add(&cli_notes, "tracepoints are left out: %s", error->message);
	return NULL;
}

static struct error *list(struct listing *listing)
{
	bool wants_all = !listing->kinds && !listing->patterns.count;

	if (wants_all)
		listing->kinds = BIT(KIND_COUNT) - 1;
	TRY(proc_list_online_cpus(&listing->cpus));
	TRY(counters_list(add_counter, listing));
	TRY(add_counter(listing, TRIGGER_NAME_WAITS, NULL, PERF_TYPE_SOFTWARE));
	for (size_t i = 0; wants_all && !listing->is_raw && i < ARRAY_SIZE(forms); i++)
		TRY(add_line(listing, forms[i].form, NULL, forms[i].label));
	TRY(output_flush(&listing->output));
	if (listing->patterns.count || (listing->kinds & BIT(KIND_TRACEPOINT)))
		TRY(add_tracepoints(listing));
	TRY(output_flush(&listing->output));
	if (listing->denial)
		notes_add(&cli_notes, "some events are left out: %s", listing->denial->message);
	else if (!listing->count)
		notes_add(&cli_notes, "no such event can be sampled here");
	return NULL;
}

static void listing_deinit(struct listing *listing)
{
	vector_deinit(&listing->patterns);
	vector_deinit(&listing->cpus);
	output_deinit(&listing->output);
	error_free(listing->denial);
}

int list_main(int argc, char **argv)
{
	CLEANUP(listing_deinit)
	struct listing listing = { .output = CLI_OUTPUT };

	cli_parse(&argp, argc, argv, &listing);
	return cli_exit_status(list(&listing));
}
