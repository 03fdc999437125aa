/* Holds a mutex to the end of a scope, so that a function can return early. */
#pragma once

#include <pthread.h>

#include "core/cleanup.h"

DEFINE_OWNED(pthread_mutex_t, pthread_mutex_unlock)

#define LOCK_SCOPE(mutex)           \
	OWNED(pthread_mutex_unlock) \
	__attribute__((unused)) pthread_mutex_t *held_ = (pthread_mutex_lock(mutex), (mutex))
