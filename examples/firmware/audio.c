#include "audio.h"

#include <math.h>
#include <stdint.h>

static const float radians_per_cycle = 6.2831853F / frame_samples;

static float noise(void) {
  static uint32_t state = 1;
  state = state * 1664525U + 1013904223U;
  return (float)state / 2147483648.0F - 1.0F;
}

void record_frame(sound played, float pitch, int frame, float samples[frame_samples]) {
  const float time = (float)frame / frame_count - 0.5F;
  const float bends[sound_count] = {0.0F, 6.0F * time, -6.0F * time, 2.0F * sinf(20.0F * time)};
  const float loudness = played == sound_noise ? 0.0F : 0.5F;
  for (int i = 0; i < frame_samples; ++i) {
    samples[i] = loudness * sinf(radians_per_cycle * (pitch + bends[played]) * (float)i) + 0.5F * noise();
  }
}

/* Goertzel's algorithm, at band + 1 cycles per frame. */
float band_level(const float samples[frame_samples], int band) {
  const float feedback = 2.0F * cosf(radians_per_cycle * (float)(band + 1));
  float last = 0.0F;
  float before = 0.0F;
  for (int i = 0; i < frame_samples; ++i) {
    const float next = samples[i] + feedback * last - before;
    before = last;
    last = next;
  }
  return logf(1.0F + last * last + before * before - feedback * last * before);
}
