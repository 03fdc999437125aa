// Adds samples up by time, for the strip, the tracks and the heat map.
/* exported Bins, binSamples */
/* global NS_PER_US, TIME_ROLES */
"use strict";

/** Periods are whole numbers, so a bin with less has only the rounding error of a running sum. */
const LEAST_WEIGHT = 0.5;

/** A row of equal steps of time. */
class Bins {
  /**
   * @param {Span} span
   * @param {number} count
   */
  constructor([from, to], count) {
    this.from = from;
    this.count = count;
    this.stepUs = (to - from) / count;
    this.weights = new Float64Array(count);
    /** By how much the weight rises at each bin, so that a long wait costs no more than a short one. */
    this.rises = new Float64Array(count + 1);
  }

  /**
   * @param {number} timeUs
   * @param {number} weight
   */
  addPoint(timeUs, weight) {
    const place = (timeUs - this.from) / this.stepUs;
    if (place >= 0 && place <= this.count) this.weights[Math.min(Math.floor(place), this.count - 1)] += weight;
  }

  /**
   * @param {number} endUs
   * @param {number} lengthNs
   */
  addSpan(endUs, lengthNs) {
    const stepNs = this.stepUs * NS_PER_US, place = (endUs - this.from) / this.stepUs;
    const left = Math.max(place - lengthNs / stepNs, 0), right = Math.min(place, this.count);
    if (left >= right) return;
    const first = Math.floor(left), last = Math.ceil(right) - 1;
    this.rises[first] += stepNs;
    this.rises[last + 1] -= stepNs;
    this.weights[first] -= (left - first) * stepNs;
    this.weights[last] -= (last + 1 - right) * stepNs;
  }

  finish() {
    const { weights, rises } = this;
    for (let bin = 0, level = 0; bin < this.count; bin++) {
      level += rises[bin];
      weights[bin] += level;
      if (weights[bin] < LEAST_WEIGHT) weights[bin] = 0;
    }
  }

  /** The greatest weight. */
  peak() {
    return this.weights.reduce((peak, weight) => Math.max(peak, weight), 0);
  }
}

/**
 * A sample of the clock stands for the period before it, as a wait or a call does for its length.
 * @param {Model} model
 * @param {(context: number) => Bins | null} choose Where the samples of a context go.
 */
function binSamples(model, choose) {
  const { contexts, events, stacks: { context }, samples: { timeUs, stack, weight } } = model.data;
  const targets = contexts.map((_, index) => choose(index));
  const isSpan = contexts.map(([, , , event]) => TIME_ROLES.includes(events[event].role));
  for (let i = 0; i < stack.length; i++) {
    const where = context[stack[i]], bins = targets[where];
    if (!bins) continue;
    if (isSpan[where]) bins.addSpan(timeUs[i], weight[i]);
    else bins.addPoint(timeUs[i], weight[i]);
  }
  for (const bins of new Set(targets)) if (bins) bins.finish();
}
