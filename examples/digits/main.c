/* Classifies the digits on standard input from C, through the files that `ingot compile --c-api` writes. */
#include <stdio.h>

#include "digits.h"

enum { pixel_count = 64, digit_count = 10 };

static int read_sample(int* label, float* image) {
  int fields = scanf("%d", label);
  for (int i = 0; i < pixel_count; ++i) fields += scanf("%f", &image[i]);
  return fields == 1 + pixel_count;
}

int main(void) {
  static _Alignas(DIGITS_WORKSPACE_ALIGN) unsigned char workspace[DIGITS_WORKSPACE_BYTES];
  float image[pixel_count];
  float scores[digit_count];
  int label = 0;

  while (read_sample(&label, image)) {
    if (digits_run(workspace, image, scores) != 0) return 1;
    int digit = 0;
    for (int i = 1; i < digit_count; ++i) {
      if (scores[i] > scores[digit]) digit = i;
    }
    printf("label %d, classified as %d\n", label, digit);
  }
  return 0;
}
