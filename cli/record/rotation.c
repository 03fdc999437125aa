#include "cli/record/rotation.h"

#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "core/clock.h"

#define NS_PER_CS (10 * NS_PER_MS)
#define CS_PER_S 100

enum {
	OPTION_SWITCH_OUTPUT = 0x300,
	OPTION_SWITCH_MAX_FILES,
};

static atomic_bool is_signalled;

static const struct argp_option option_list[] = {
	{ .doc = "Several files:", .group = 5 },
	{ "switch-output", OPTION_SWITCH_OUTPUT, "WHEN", OPTION_ARG_OPTIONAL,
	  "Rename the file to FILE.TIMESTAMP and begin another: after a time (30s, 5m, 1h, 1d), at "
	  "a size (500K, 10M, 1G), or at SIGUSR2 (signal, the default)" },
	{ "switch-max-files", OPTION_SWITCH_MAX_FILES, "N", 0, "Keep only the N newest of those" },
	{ 0 },
};

/* The units are perf's. */
static bool parse_when(const char *text, struct rotation_options *options)
{
	static const struct {
		char letter;
		bool is_time;
		uint64_t factor;
	} units[] = {
		{ 'B', false, 1 },
		{ 'K', false, KIB },
		{ 'M', false, MIB },
		{ 'G', false, KIB * MIB },
		{ 's', true, NS_PER_S },
		{ 'm', true, 60 * NS_PER_S },
		{ 'h', true, 3600 * NS_PER_S },
		{ 'd', true, 86400 * NS_PER_S },
	};
	char *unit;
	uint64_t count = strtoull(text, &unit, 10);

	if (strcmp(text, "signal") == 0) {
		options->on_signal = true;
		return true;
	}
	if (!isdigit((unsigned char)text[0]) || !count || strlen(unit) != 1)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (*unit != units[i].letter || count > INT64_MAX / units[i].factor)
			continue;
		*(units[i].is_time ? &options->interval_ns : &options->size_bytes) =
			count * units[i].factor;
		return true;
	}
	return false;
}

bool rotation_parse_size(const char *text, uint64_t *bytes)
{
	struct rotation_options options = { 0 };

	parse_when(text, &options);
	*bytes = options.size_bytes;
	return *bytes;
}

/* The value may be left out, so the next word is taken only if it looks like one. */
static const char *take_next_word(struct argp_state *state)
{
	const char *word = state->next < state->argc ? state->argv[state->next] : "";

	if (!isdigit((unsigned char)word[0]) && strcmp(word, "signal") != 0)
		return "signal";
	state->next++;
	return word;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
	struct rotation_options *options = state->input;
	const char *when;

	switch (key) {
	case OPTION_SWITCH_OUTPUT:
		when = value ? value : take_next_word(state);
		if (!parse_when(when, options))
			argp_error(state,
				   "--switch-output takes a time such as 30s or 5m, a size such as "
				   "500K or 10M, or signal; not '%s'",
				   when);
		return 0;
	case OPTION_SWITCH_MAX_FILES:
		options->max_files = cli_number(state, "--switch-max-files", value, 1, INT32_MAX);
		return 0;
	case ARGP_KEY_END:
		if (options->max_files && !rotation_is_wanted(options))
			argp_error(state, "--switch-max-files needs --switch-output");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp rotation_argp = { .options = option_list, .parser = parse_option };

static void note_signal(int number)
{
	is_signalled = true;
}

struct error *rotation_init(struct rotation *rotation, const struct rotation_options *options,
			    struct destination *destination)
{
	const struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

	*rotation = (struct rotation){ .options = options, .destination = destination };
	if (rotation_is_wanted(options) && !destination->temporary_path)
		return error_new(EINVAL,
				 "--switch-output renames files, and %s is not one: name a file "
				 "with -o",
				 destination->output.name);
	sigaction(SIGUSR2, &action, NULL);
	return NULL;
}

void rotation_deinit(struct rotation *rotation)
{
	vector_for_each(path, &rotation->paths)
		free(*path);
	vector_deinit(&rotation->paths);
}

/* Deadlines keep to their beat, so that the files' lengths do not drift. */
static bool has_timed_out(struct rotation *rotation, uint64_t time_ns)
{
	uint64_t interval_ns = rotation->options->interval_ns;

	if (!rotation->deadline_ns)
		rotation->deadline_ns = time_ns + interval_ns;
	if (!interval_ns || time_ns < rotation->deadline_ns)
		return false;
	rotation->deadline_ns =
		time_ns + interval_ns - (time_ns - rotation->deadline_ns) % interval_ns;
	return true;
}

bool rotation_is_due(struct rotation *rotation, uint64_t time_ns)
{
	uint64_t size_bytes = rotation->options->size_bytes;

	if (!rotation_is_wanted(rotation->options))
		return false;
	return atomic_exchange(&is_signalled, false) || has_timed_out(rotation, time_ns) ||
	       (size_bytes && rotation->destination->output.written >= size_bytes);
}

/* As in perf: the local time to a hundredth of a second. A name that is taken is passed over. */
static char *next_path(struct rotation *rotation)
{
	uint64_t stamp_cs = MAX(clock_ns(CLOCK_REALTIME) / NS_PER_CS, rotation->last_stamp_cs + 1);

	for (;; stamp_cs++) {
		time_t seconds = (time_t)(stamp_cs / CS_PER_S);
		char stamp[32], *path;
		struct stat status;
		struct tm local;

		strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
		if (asprintf(&path, "%s.%s%02u", rotation->destination->output.name, stamp,
			     (unsigned)(stamp_cs % CS_PER_S)) < 0)
			return NULL;
		rotation->last_stamp_cs = stamp_cs;
		if (lstat(path, &status))
			return path;
		free(path);
	}
}

/* Whatever collects the files may have taken the oldest already. */
static void forget_oldest(struct rotation *rotation)
{
	OWNED(free) char *oldest = rotation->paths.items[0];

	if (rotation->options->max_files && unlink(oldest) && errno != ENOENT)
		notes_add(&cli_notes, "cannot remove %s: %s", oldest, strerror(errno));
	memmove(rotation->paths.items, rotation->paths.items + 1,
		--rotation->paths.count * sizeof(oldest));
}

struct error *rotation_archive(struct rotation *rotation)
{
	const struct output *output = &rotation->destination->output;
	OWNED(free) char *path = next_path(rotation);

	TRY_ALLOC(path && vector_reserve(&rotation->paths, rotation->paths.count + 1));
	TRY(destination_close(rotation->destination));
	if (rename(output->name, path))
		return error_system(errno, "cannot rename %s to %s", output->name, path);
	rotation->archived_bytes += output->written;
	rotation->paths.items[rotation->paths.count++] = TAKE(path);
	if (rotation->paths.count > MAX(rotation->options->max_files, 1))
		forget_oldest(rotation);
	return NULL;
}
