/*
 * The Firefox Profiler's "processed" format. Its loader upgrades an old version, so this stays at
 * one in which each thread has tables of its own.
 */
#pragma once

#include "report/view.h"

MUST_CHECK struct error *firefox_write(const struct view *view, struct output *output);
