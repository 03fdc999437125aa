/*
 * The oracle runs a program one instruction at a time, and holds the unwinder's stack at each to a
 * shadow stack. It prints its counts as JSON. docs/unwinding.md has the method.
 *
 *     oracle [-l | -a MS | -s] [-n STEPS] [-c SEED] [-v] COMMAND...
 *
 * -l starts in the dynamic linker and not at the program's entry. -a starts after so many
 * milliseconds, and checks the frames that are made from then on. -s does so from the program's
 * second SIGSTOP, and leaves its other threads stopped by the first. -n stops after so many steps.
 * -c also cuts the snapshots of some steps, which the seed picks, at every length.
 * -v shows the true stack beside the one that was found, once for each place where they part.
 */
#include <errno.h>
#include <sched.h>
#include <sys/wait.h>

#include "bench/oracle/judge.h"

/* The two processes take turns, and a wake-up on another CPU costs more than a step. */
static void stay_on_this_cpu(void)
{
	int cpu = sched_getcpu();
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(MAX(cpu, 0), &cpus);
	sched_setaffinity(0, sizeof(cpus), &cpus);
}

static struct error *run(char *const *command, const struct tracee_options *options, uint64_t steps,
			 const char *seed, FILE *log)
{
	CLEANUP(tracee_deinit) struct tracee tracee = { 0 };
	CLEANUP(judge_deinit)
	struct judge judge = { .log = log,
			       .makes_cuts = seed,
			       .seed = seed ? strtoul(seed, NULL, 10) : 0 };

	stay_on_this_cpu();
	TRY(judge_init(&judge, &tracee));
	TRY(tracee_start(&tracee, command, options));
	for (; tracee.pid && steps; steps--) {
		TRY(judge_stop(&judge));
		TRY(tracee_step(&tracee));
	}
	if (tracee.status)
		return error_new(ECHILD, "%s failed, with wait status %#x", command[0],
				 tracee.status);
	judge_print(&judge, stdout);
	return NULL;
}

static int print_usage(void)
{
	fputs("usage: oracle [-l | -a MS | -s] [-n STEPS] [-c SEED] [-v] COMMAND...\n", stderr);
	return 2;
}

int main(int argc, char **argv)
{
	OWNED(error_free) struct error *error = NULL;
	uint64_t steps = UINT64_MAX;
	const char *seed = NULL;
	FILE *log = NULL;
	struct tracee_options options = { 0 };

	for (int option; (option = getopt(argc, argv, "+la:sn:c:v")) != -1;) {
		if (option == 'l')
			options.in_loader = true;
		else if (option == 'a')
			options.after_ms = strtoul(optarg, NULL, 10);
		else if (option == 's')
			options.at_stop = true;
		else if (option == 'n')
			steps = strtoull(optarg, NULL, 10);
		else if (option == 'c')
			seed = optarg;
		else if (option == 'v')
			log = stderr;
		else
			return print_usage();
	}
	if (optind == argc)
		return print_usage();
	error = run(argv + optind, &options, steps, seed, log);
	if (error)
		fprintf(stderr, "oracle: %s\n", error->message);
	return error ? 1 : 0;
}
