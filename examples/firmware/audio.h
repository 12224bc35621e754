/* A stand-in for a microphone, and the features that the model was trained on. train.py does the same. */
#ifndef AUDIO_H
#define AUDIO_H

enum { frame_samples = 64, frame_count = 32, band_count = 16 };

typedef enum { sound_noise, sound_rise, sound_fall, sound_warble, sound_count } sound;

/* One frame of a sound. `pitch` is in cycles per frame. */
void record_frame(sound played, float pitch, int frame, float samples[frame_samples]);

/* The logarithm of the power in one band. */
float band_level(const float samples[frame_samples], int band);

#endif
