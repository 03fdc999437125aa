/* The entry point: finds the command that the first word names, and runs it. */
#include <errno.h>
#include <signal.h>

#include "cli/languages.h"
#include "cli/memory.h"
#include "cli/remote/agent.h"

struct command {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *purpose;
	const char *example;
	bool has_agent; /* it takes --adb and --ssh */
};

static const struct command commands[] = {
	{ "record", record_main, "Sample a command or a running process, with whole stacks",
	  "-p 1234 --duration 10", true },
	{ "report", report_main, "Show where the time went", "--no-children --sort dso,symbol" },
	{ "top", top_main, "Show where the time is going, live", "-p 1234", true },
	{ "annotate", annotate_main, "Show a function's samples by source line and instruction",
	  "parse_header" },
	{ "diff", diff_main, "Show what changed between two recordings", "before.data after.data" },
	{ "script", script_main, "Print each sample and its stack, as perf script does",
	  "| stackcollapse-perf.pl" },
	{ "convert", convert_main, "Make perf.data small, or write perf.data for other tools",
	  "-i perf.data -o small.data" },
	{ "info", info_main, "Describe a recording", "-i dwprof.data --json" },
	{ "serve", serve_main, "Answer a continuous profiler's requests for pprof profiles",
	  "-p 1234" },
	{ "check", check_main, "Say what this user may record here, and how to allow more", "-v",
	  true },
	{ "list", list_main, "List the events that can be sampled here", "'sched:*'" },
	{ "stack", stack_main, "Print the stack of each thread of a process, once", "-p 1234",
	  true },
};

static void print_help(FILE *to)
{
	fputs("Usage: dwprof COMMAND [OPTION...]\n"
	      "A sampling profiler that gets whole stacks without frame pointers.\n\n",
	      to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		const struct command *command = &commands[i];

		fprintf(to, "  %-10s%s\n", command->name, command->purpose);
		fprintf(to, "  %-10s  $ dwprof %s %s\n", "", command->name, command->example);
	}
	fputs("\n`dwprof COMMAND --help` lists a command's options, and `dwprof --version` gives\n"
	      "the version.\n",
	      to);
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[0], commands[i].name) != 0)
			continue;
		if (commands[i].has_agent && agent_is_asked_for(argc, argv))
			return agent_run(commands[i].main);
		return commands[i].main(argc, argv);
	}
	cli_say("'%s' is not a command; `dwprof --help` lists them", argv[0]);
	return EXIT_USAGE;
}

static bool is_one_of(const char *word, const char *plain, const char *brief, const char *full)
{
	return strcmp(word, plain) == 0 || strcmp(word, brief) == 0 || strcmp(word, full) == 0;
}

static void do_nothing(int number)
{
}

/* Makes writes fail with EPIPE or EFBIG. A command would inherit SIG_IGN, but not a handler. */
static void survive_failed_writes(void)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };

	sigaction(SIGPIPE, &action, NULL);
	sigaction(SIGXFSZ, &action, NULL);
}

/* Help goes through stdio, and argp exits without a look at whether it was written. */
static void check_standard_output(void)
{
	if ((fflush(stdout) || ferror(stdout)) &&
	    cli_exit_status(error_system(errno, "cannot write to standard output")))
		_exit(EXIT_FAILURE);
}

int main(int argc, char **argv)
{
	memory_keep_freed();
	survive_failed_writes();
	languages_init();
	atexit(check_standard_output);
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (is_one_of(argv[1], "version", "-v", "--version")) {
		puts("dwprof " DWPROF_VERSION);
		return EXIT_SUCCESS;
	}
	if (!is_one_of(argv[1], "help", "-h", "--help"))
		return run_command(argc - 1, argv + 1);
	if (argc > 2)
		return run_command(2, (char *[]){ argv[2], "--help", NULL });
	print_help(stdout);
	return EXIT_SUCCESS;
}
