/*
 * What passes between `dwprof record` and the `dwprof record --tethered` that it starts afar.
 *
 * The far side's standard input has the user's words, so that no shell ever sees them: their count
 * in decimal and then each word, all ended by NULs. Single bytes follow, and its end is a cut.
 *
 * Its standard output has whatever a login script prints, AGENT_HELLO, the recording,
 * AGENT_GOODBYE, and a byte for the exit status. Without that byte a cut would look like a
 * command's failure, and not every su passes a status on.
 */
#pragma once

#define AGENT_FLAG "--tethered"

/* The number changes with the protocol. */
#define AGENT_HELLO "\ndwprof 1 begins\n"
#define AGENT_GOODBYE "\ndwprof ends with "

enum agent_byte {
	AGENT_ALIVE = '.',
	AGENT_INTERRUPT = 'C', /* as one Ctrl-C */
};

/* A dead network closes nothing, so a long silence counts as a cut too. */
#define AGENT_ALIVE_INTERVAL_MS 1000
#define AGENT_SILENCE_MS 60000
