/* What the program needs of Arm's MPS2 board. */
#ifndef BOARD_H
#define BOARD_H

void print(const char* text);

#endif
