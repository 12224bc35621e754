/* Tells whistled commands apart, with the model's input and output inside its workspace. */
#include <math.h>

#include "audio.h"
#include "board.h"
#include "whistles.h"

static const char* const names[sound_count] = {"noise", "rise", "fall", "warble"};

static _Alignas(WHISTLES_WORKSPACE_ALIGN) unsigned char workspace[WHISTLES_WORKSPACE_BYTES];

static int8_t quantize(float level) {
  const long code = lrintf(level / WHISTLES_LEVELS_SCALE) + WHISTLES_LEVELS_ZERO_POINT;
  return (int8_t)(code < INT8_MIN ? INT8_MIN : code > INT8_MAX ? INT8_MAX : code);
}

static void listen(sound played, float pitch, int8_t* levels) {
  float samples[frame_samples];
  for (int frame = 0; frame < frame_count; ++frame) {
    record_frame(played, pitch, frame, samples);
    for (int band = 0; band < band_count; ++band) *levels++ = quantize(band_level(samples, band));
  }
}

int main(void) {
  int8_t* const levels = whistles_tensor_levels(workspace);
  int8_t* const scores = whistles_tensor_scores(workspace);

  for (int turn = 0; turn < 2 * sound_count; ++turn) {
    const sound played = (sound)(turn % sound_count);
    listen(played, 6.0F + 0.6F * (float)turn, levels);
    if (whistles_run(workspace, levels, scores) != INGOT_OK) return 1;

    int best = 0;
    for (int i = 1; i < WHISTLES_SCORES_COUNT; ++i) {
      if (scores[i] > scores[best]) best = i;
    }
    print("played ");
    print(names[played]);
    print(", heard ");
    print(names[best]);
    print("\n");
  }
  return 0;
}
