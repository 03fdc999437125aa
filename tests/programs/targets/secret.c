/* Burns CPU time with a password on its stack. */
#include "program.h"

int main(void)
{
	char password[] = "correct horse battery";

	keep(password);
	burn(BUSY_MS / 3);
	keep(password);
}
