/* languages_tool FILE ONLY NO: prints each frame that the library reads, as "LANGUAGE FUNCTION
 * FILE:LINE", or as an empty line if it is native. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/dwprof.h"

static int print(void *context, const struct dwprof_sample *sample)
{
	for (const struct dwprof_frame *frame = sample->frames; frame; frame = frame->next) {
		if (*frame->language)
			printf("%s %s %s:%u", frame->language, frame->function, frame->file,
			       frame->line);
		putchar('\n');
	}
	return 0;
}

int main(int argc, char **argv)
{
	struct dwprof *dw;
	int status;

	if (argc != 4)
		return 2;
	dw = dwprof_new(&(struct dwprof_opts){ .sz = sizeof(struct dwprof_opts),
					       .only_languages = argv[2],
					       .no_languages = argv[3] });
	if (!dw)
		return puts(strerror(errno)) < 0;
	status = dwprof_read(dw, argv[1], print, NULL);
	dwprof_free(dw);
	return status != 0;
}
