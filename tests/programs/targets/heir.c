/*
 * Starts a thread, and loads the LuaJIT library in argv[1]. The main thread then exits, and the
 * other goes on to run the Lua code in argv[2].
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static pthread_t main_thread;
static void *library;

static void *run_lua(void *code)
{
	void *(*new_state)(void), *state;
	void (*open_libraries)(void *state);
	int (*load)(void *state, const char *code);
	int (*call)(void *state, int arguments, int results, int handler);

	pthread_join(main_thread, NULL);
	new_state = dlsym(library, "luaL_newstate");
	open_libraries = dlsym(library, "luaL_openlibs");
	load = dlsym(library, "luaL_loadstring");
	call = dlsym(library, "lua_pcall");
	state = new_state();
	open_libraries(state);
	exit(load(state, code) || call(state, 0, 0, 0));
}

int main(int argc, char **argv)
{
	pthread_t heir;

	main_thread = pthread_self();
	pthread_create(&heir, NULL, run_lua, argv[2]);
	library = dlopen(argv[1], RTLD_NOW);
	if (!library)
		return EXIT_FAILURE;
	pthread_exit(NULL);
}
