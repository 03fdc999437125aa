/*
 * The protocol between the client, which is the user's `dwprof COMMAND --adb` or `--ssh`, and the
 * agent, which is the `dwprof COMMAND --tethered` that it starts on the remote machine.
 *
 * The agent's standard input has the user's arguments, so that no shell ever sees them: their count
 * in decimal and then each one, all ended by NULs. Bytes of enum agent_byte follow. The end of that
 * input means that the connection is lost.
 *
 * Its standard output has whatever a login script prints, AGENT_HELLO, the output,
 * AGENT_GOODBYE, and a byte for the exit status. Without that byte a lost connection would look
 * like a command's failure, and not every su passes a status on.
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

/* A dead network closes nothing, so a long silence also counts as a lost connection. */
#define AGENT_ALIVE_INTERVAL_MS 1000
#define AGENT_SILENCE_MS 60000
