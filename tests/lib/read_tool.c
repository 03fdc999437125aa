/*
 * Prints the samples of a file through the library, as "TID TIME_NS PERIOD EVENT END FUNCTION...".
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include "lib/dwprof.h"

static int print_sample(void *context, const struct dwprof_sample *sample)
{
	printf("%d\t%" PRIu64 "\t%" PRIu64 "\t%s\t%s", sample->tid, sample->time_ns, sample->period,
	       sample->event, dwprof_end_name(sample->end));
	for (const struct dwprof_frame *frame = sample->frames; frame; frame = frame->next)
		printf("\t%s", *frame->function ? frame->function : "?");
	putchar('\n');
	return 0;
}

static void print_note(void *context, const char *text)
{
	warnx("%s", text);
}

int main(int argc, char **argv)
{
	struct dwprof *dw =
		dwprof_new(&(struct dwprof_opts){ sizeof(struct dwprof_opts), .note = print_note });
	int status = dwprof_read(dw, argv[1], print_sample, NULL);

	if (status)
		warnx("%s", dwprof_error(dw));
	dwprof_free(dw);
	return status != 0;
}
