/* The native methods of Points.java. It needs no JDK's headers, since JNI's table is fixed. */
#include <unistd.h>

typedef const struct jni_functions *jni_env;

struct jni_functions {
	void *first_6[6];
	void *(*find_class)(jni_env *env, const char *name);
	void *up_to_33[26];
	void *(*get_method_id)(jni_env *env, void *class, const char *name, const char *signature);
	void *up_to_61[27];
	void (*call_void_method)(jni_env *env, void *object, void *method, ...);
};

/* The test samples this system call, and knows the point by its argument. */
void Java_Points_mark(jni_env *env, void *class, int number)
{
	getpgid(-number);
}

void Java_Points_relay(jni_env *env, void *class, void *task)
{
	void *runnable = (*env)->find_class(env, "java/lang/Runnable");

	(*env)->call_void_method(env, task, (*env)->get_method_id(env, runnable, "run", "()V"));
}
