/*
 * Opens a file and calls getppid() from under a vendor's library. With BURN in its environment it
 * also burns CPU time there, with STOP it then stops itself, and with THEN it becomes that program.
 */
#include <fcntl.h>
#include <signal.h>

#include "program.h"

void draw(void (*callback)(void));

FRAME void hooked(void)
{
	getppid();
}

INLINE void load_texture(void)
{
	close(open("texture\033.png", O_RDONLY));
}

FRAME void on_vertex(void)
{
	load_texture();
	hooked();
	if (getenv("BURN"))
		burn(BUSY_MS / 3);
}

FRAME void render(void)
{
	draw(on_vertex);
	clobber_frame_pointer();
}

int main(void)
{
	render();
	if (getenv("STOP"))
		raise(SIGSTOP);
	if (getenv("THEN"))
		execle(getenv("THEN"), "then", NULL, (char *[]){ NULL });
}
